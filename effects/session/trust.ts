import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { ProjectTrustStore } from "@earendil-works/pi-coding-agent";
import { agentDir, digest, weftPath } from "../os/paths.ts";
import { commandLine } from "../pi/command-line.ts";
import { oncePerSession, type Uses } from "./session.ts";

/** Something that a project brings and Pi's own trust prompt does not cover. */
export interface TrustSubject {
  /** What it is, as in "project hooks". */
  what: string;
  path: string;
  /** An approval holds for exactly this content. */
  content: string;
  /** What the user needs to see in order to decide. */
  details: string;
}

export type Trust = "approved" | "declined" | "undecided";

/** Questions already put in a session, so that concurrent callers share one and a no is not asked again. */
const questionsOf = oncePerSession(() => new Map<string, Promise<boolean>>());

const refusalsOf = oncePerSession(() => new Set<string>());

const approvalFile = ({ path, content }: TrustSubject): string => weftPath("approvals", digest(`${path}\0${content}`));

/** The user's explicit decision on the project. `ctx.isProjectTrusted()` is also true when Pi never asked. */
function projectDecision(session: Uses<"ctx">): boolean | undefined {
  if (!session.ctx.isProjectTrusted()) return false;
  const flag = commandLine().projectTrustOverride;
  return flag ?? new ProjectTrustStore(agentDir()).get(session.ctx.cwd) ?? undefined;
}

/** Where trust stands, without asking anyone. */
export function trustOf(session: Uses<"ctx">, subject: TrustSubject): Trust {
  const decision = projectDecision(session);
  if (decision !== undefined) return decision ? "approved" : "declined";
  return existsSync(approvalFile(subject)) ? "approved" : "undecided";
}

/** Asks once for this content, and remembers a yes. The user is told when it is skipped. */
export function confirmOnce(session: Uses<"ctx" | "user">, subject: TrustSubject, canAsk = true): Promise<boolean> {
  const file = approvalFile(subject);
  if (canAsk && existsSync(file)) return Promise.resolve(true);
  const questions = questionsOf(session);
  const ask = async (): Promise<boolean> => {
    const answer =
      canAsk && (await session.user.confirm(`Use ${subject.what}?`, `${subject.path}\n\n${subject.details}`));
    if (answer === false) refusalsOf(session).add(file);
    if (answer) {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      writeFileSync(file, `${subject.path}\n`);
      return true;
    }
    session.user.notify(
      `Weft skipped ${subject.what} (${subject.path}): not approved. To decide again, /reload, or start Pi with --approve.`,
      "warning",
    );
    return false;
  };
  const answer = questions.get(file) ?? ask();
  questions.set(file, answer);
  return answer;
}

/** Whether project content may be used, asking if need be. Never await this in `session_start`: RPC mode would exit. */
export async function approve(session: Uses<"ctx" | "user">, subject: TrustSubject): Promise<boolean> {
  const trust = trustOf(session, subject);
  return trust === "approved" || confirmOnce(session, subject, trust === "undecided");
}

/** Whether the user has approved an earlier content of this file, and has not said no to this one. */
export function awaitsNewApproval(session: Uses<"ctx">, subject: TrustSubject): boolean {
  const folder = weftPath("approvals");
  if (
    trustOf(session, subject) !== "undecided" ||
    refusalsOf(session).has(approvalFile(subject)) ||
    !existsSync(folder)
  )
    return false;
  return readdirSync(folder).some((name) => readFileSync(weftPath("approvals", name), "utf8") === `${subject.path}\n`);
}
