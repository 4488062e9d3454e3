import { Refusal } from "../../machines/decision.ts";
import type { Goal } from "../../machines/state.ts";
import type { NewThread } from "../../machines/thread/decide.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { quoted } from "../../reducers/text.ts";
import { headOf } from "../files/git.ts";
import { repositoryRoot } from "../os/paths.ts";
import { READER_TOOLS } from "../roles/tool-names.ts";
import type { Uses } from "../session/session.ts";
import { planSpawn } from "../threads/plan.ts";
import { checkSettings } from "../threads/preconditions.ts";

const REVIEWER = `Judge whether a goal is met. The evidence is the worker's own claim: check it against the diff and the files. Object only to what leaves part of the objective unmet or breaks something, and name the file and the fix. End with one line of its own: "VERDICT: APPROVE" or "VERDICT: REJECT".`;

/** Where there are no checkpoints, a review needs to know which commit the goal began on. */
export async function withReviewBase(cwd: string, options: GoalOptions): Promise<GoalOptions> {
  return { ...options, reviewBase: repositoryRoot(cwd) && (await headOf(cwd).catch(() => undefined)) };
}

/** The thread that is to judge the goal's latest claim. It throws the cause if there can be none. */
export async function planReview(
  session: Uses<"pi" | "ctx" | "settings" | "user">,
  goal: Goal,
  diffOf: () => Promise<string>,
): Promise<NewThread> {
  const diff = await diffOf().catch((error: Error) => `No diff is available (${error.message}). Read the files.`);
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
