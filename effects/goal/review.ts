import { Refusal } from "../../machines/decision.ts";
import type { Goal } from "../../machines/state.ts";
import type { NewThread } from "../../machines/thread/decide.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, quoted } from "../../reducers/text.ts";
import { git } from "../files/git.ts";
import { headOf, snapshot } from "../files/snapshot.ts";
import { repositoryRoot } from "../os/paths.ts";
import { READER_TOOLS } from "../roles/tool-names.ts";
import type { Uses } from "../session/session.ts";
import { planSpawn } from "../threads/plan.ts";
import { checkSettings } from "../threads/preconditions.ts";

const REVIEWER = `Judge whether a goal is met. The evidence is the worker's own claim: check it against the diff and the files. Object only to what leaves part of the objective unmet or breaks something, and name the file and the fix. End with one line of its own: "VERDICT: APPROVE" or "VERDICT: REJECT".`;

/** A review judges the goal's own changes, so it needs to know how the checkout began. */
export async function withReviewBase(cwd: string, options: GoalOptions): Promise<GoalOptions> {
  const root = repositoryRoot(cwd);
  const head = root && (await headOf(root).catch(() => undefined));
  // Without --review the commit will do, in case a resume asks for one.
  return { ...options, reviewBase: root && options.review ? await snapshot(root, head) : head };
}

async function diffOf(cwd: string, goal: Goal): Promise<string> {
  const root = repositoryRoot(cwd);
  const base = root && (goal.options.reviewBase ?? (await headOf(root)));
  if (!root || !base) return "No diff is available here. Read the files.";
  const range = [base, await snapshot(root, undefined)];
  const diff = await git(root, ["diff-tree", "--patch-with-stat", "-M", ...range], {
    maxBytes: 4 * LIMITS.reviewDiffChars,
  });
  const cut = diff.length > LIMITS.reviewDiffChars ? "\n[Cut. Read the files for the rest.]" : "";
  return clip(diff, LIMITS.reviewDiffChars) + cut || "No file has changed.";
}

/** The thread that is to judge the goal's latest claim. It throws the cause if there can be none. */
export async function planReview(session: Uses<"pi" | "ctx" | "settings" | "user">, goal: Goal): Promise<NewThread> {
  const diff = await diffOf(session.ctx.cwd, goal).catch(
    (error: Error) => `No diff is available (${error.message}). Read the files.`,
  );
  const parts = { objective: goal.objective, evidence: goal.claim?.evidence ?? "", diff };
  const task = Object.entries(parts)
    .map(([tag, text]) => quoted(tag, text))
    .join("\n\n");
  const item = { task, system_prompt: REVIEWER, label: "review", tools: READER_TOOLS };
  const planned =
    checkSettings(session) ?? (await planSpawn(session, { items: [item], chained: false, byModel: false }));
  if (planned instanceof Refusal) throw new Error(planned.message);
  return planned[0] as NewThread;
}
