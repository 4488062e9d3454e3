import { repositoryRoot } from "../os/paths.ts";
import { oncePerSession, type Uses } from "../session/session.ts";
import { approve, awaitsNewApproval, type TrustSubject, trustOf } from "../session/trust.ts";
import type { Hook, Hooks } from "./hook.ts";
import { findHookFiles, type HookFile } from "./hook-file.ts";
import { parseHooks } from "./parse-hooks.ts";

export const describeHook = ({ event, matcher, command }: Hook): string =>
  `${event}${matcher ? ` /${matcher}/` : ""}: ${command}`;

export const hooksSubject = ({ path, content }: HookFile, list: readonly Hook[]): TrustSubject => ({
  what: "this project's hooks",
  path,
  content,
  details: `These commands would run with your permissions:\n${list.map(describeHook).join("\n")}`,
});

const inForce = oncePerSession((): { files?: string; hooks?: Promise<Hooks | undefined> } => ({}));

type Session = Uses<"pi" | "ctx" | "user">;

async function loadFile(session: Session, file: HookFile): Promise<Pick<Hooks, "list" | "broken">> {
  const { list, problems, mayHideGuard } = parseHooks(file);
  const subject = hooksSubject(file, list);
  if (problems.length > 0) session.user.notify(`Weft hooks:\n${problems.join("\n")}`, "warning");
  const isApproved =
    file.isUsers || (list.length > 0 ? await approve(session, subject) : trustOf(session, subject) === "approved");
  // Whoever has approved this file counts on its guards, until they say otherwise.
  const isCountedOn = isApproved || awaitsNewApproval(session, subject);
  const hasLostGuard = mayHideGuard || (!isApproved && list.some(({ event }) => event === "tool_call"));
  const cause = mayHideGuard ? problems.join(" ") : `${file.path} has changed, and is not approved as it is now.`;
  return { list: isApproved ? list : [], broken: isCountedOn && hasLostGuard ? cause : undefined };
}

async function load(session: Session, files: readonly HookFile[]): Promise<Hooks | undefined> {
  const { cwd } = session.ctx;
  const { shellPath, shellCommandPrefix } = files.length > 0 ? session.pi.getSettings() : {};
  const hooks: Hooks = { root: repositoryRoot(cwd) ?? cwd, cwd, settings: { shellPath, shellCommandPrefix }, list: [] };
  for (const file of files) {
    const { list, broken } = await loadFile(session, file);
    hooks.list.push(...list);
    hooks.broken ??= broken;
  }
  return hooks.list.length > 0 || hooks.broken ? hooks : undefined;
}

/**
 * The hooks in force. The files are read again only on `reread`, when the user speaks,
 * so a model that edits one while working alone can neither add a hook nor drop one.
 */
export function approvedHooks(session: Session, reread = false): Promise<Hooks | undefined> {
  const current = inForce(session);
  if (current.hooks && !reread) return current.hooks;
  const files = findHookFiles(session.ctx.cwd);
  if (!current.hooks || JSON.stringify(files) !== current.files) current.hooks = load(session, files);
  current.files = JSON.stringify(files);
  return current.hooks;
}
