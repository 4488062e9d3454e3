import { git } from "../../effects/git/git.ts";
import { headOf, snapshot } from "../../effects/git/snapshot.ts";
import { quoted } from "../../effects/parent/report-text.ts";
import { repositoryRoot } from "../../effects/paths.ts";
import { READER_TOOLS } from "../../effects/roles/tool-names.ts";
import type { Runtime } from "../../effects/runtime.ts";
import { runShell } from "../../effects/shell.ts";
import { planSpawn } from "../../effects/threads/plan.ts";
import { wholeReport } from "../../effects/threads/reports.ts";
import { Refusal } from "../../machines/decision.ts";
import { type Goal, type Letter, reviewBatch, worthWaiting } from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, clipStart, oneLine } from "../../reducers/text.ts";
import { needsAttention, takeLetters } from "../threads/wait.ts";

export interface Verdict {
  /** `summary` goes to the log, `details` to the model. */
  failure?: { by: "check" | "review"; summary: string; details: string };
  /** The reviewer's report, which the tool's result delivers. */
  letters?: Letter[];
}

const REVIEWER = `Judge whether a goal is met. The evidence is the worker's own claim: check it against the diff and the files. Object only to what leaves part of the objective unmet or breaks something, and name the file and the fix. End with one line of its own: "VERDICT: APPROVE" or "VERDICT: REJECT".`;

async function check({ session }: Runtime, command: string, signal: AbortSignal): Promise<Verdict> {
  const { ctx, pi, settings } = session;
  const options = {
    cwd: ctx.cwd,
    timeoutMs: settings.goal.verifyTimeoutMs,
    signal,
    shellPath: pi.getSettings().shellPath,
  };
  const { failure, output } = await runShell(command, options);
  if (!failure) return {};
  const summary = `\`${oneLine(command, 200)}\` ${failure}.`;
  const lastLine = oneLine(output.slice(output.lastIndexOf("\n") + 1), 200);
  return {
    failure: {
      by: "check",
      summary: `${summary} ${lastLine}`.trim(),
      details: `The check ${summary}\n${quoted("output", output)}`,
    },
  };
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

async function review(runtime: Runtime, goal: Goal, evidence: string, signal: AbortSignal): Promise<Verdict> {
  const { session, store } = runtime;
  const notRun = (cause: string): Verdict => {
    const summary = `The review did not finish, which is no approval: ${oneLine(cause, 600)}`;
    return { failure: { by: "review", summary, details: summary } };
  };
  const [broken] = runtime.brokenRestrictions;
  if (broken) return notRun(broken);
  const diff = await diffOf(session.ctx.cwd, goal).catch(
    (error: Error) => `No diff is available (${error.message}). Read the files.`,
  );
  const task = [quoted("objective", goal.objective), quoted("evidence", evidence), quoted("diff", diff)].join("\n\n");
  const item = { task, system_prompt: REVIEWER, label: "review", tools: READER_TOOLS };
  const threads = await planSpawn(session, { items: [item], chained: false, byModel: false });
  if (threads instanceof Refusal || signal.aborted)
    return notRun(threads instanceof Refusal ? threads.message : "It was cancelled.");
  const decision = store.dispatch({ type: "spawn", batch: reviewBatch(goal.id), threads });
  if (decision instanceof Refusal) return notRun(decision.message);
  const id = threads[0]?.threadId ?? "";
  const cannotStart = (): boolean => store.state.open.get(id)?.status === "queued" && needsAttention(store.state);
  await runtime.until(() => !store.state.open.has(id) || !worthWaiting(store.state) || cannotStart(), signal);
  store.dispatch({ type: "interrupt", threadIds: [id], reason: "The review was called off.", force: false });
  const reviewer = store.state.threads.get(id);
  const letters = takeLetters({ runtime, caller: { byModel: true } }, ({ thread }) => thread.id === id);
  if (reviewer?.status !== "done") return { ...notRun(reviewer?.report?.cause ?? "It was cancelled."), letters };
  const report = wholeReport(reviewer);
  const verdict = [...report.matchAll(/^\W*VERDICT\W+(APPROVED?|REJECT(?:ED)?)\W*$/gim)].at(-1)?.[1]?.toUpperCase();
  if (verdict?.startsWith("APPROVE")) return { letters };
  const finding = verdict ? "The reviewer objects" : "The reviewer gave no verdict, which is no approval";
  const details = `${finding}.\n${quoted("report", clipStart(report, session.settings.threads.maxReportChars))}`;
  return { failure: { by: "review", summary: `${finding}: ${oneLine(report, 400)}`, details }, letters };
}

/** Runs the user's check, and then the review. The check comes first because it costs nothing. */
export async function verify(runtime: Runtime, goal: Goal, evidence: string, signal: AbortSignal): Promise<Verdict> {
  const checked = goal.options.verify ? await check(runtime, goal.options.verify, signal) : {};
  return checked.failure || !goal.options.review ? checked : review(runtime, goal, evidence, signal);
}
