import { contentText } from "@earendil-works/pi-ai";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { goalsChanges } from "../../effects/files/history.ts";
import type { Recorder } from "../../effects/files/recorder.ts";
import { findEdits } from "../../effects/goal/check-edits.ts";
import { unwatchedWork } from "../../effects/goal/unwatched.ts";
import { eventsOf, logs } from "../../effects/log/facts.ts";
import type { Store } from "../../effects/log/store.ts";
import type { Goal, State, Thread } from "../../machines/state.ts";
import type { WeftEvent } from "../../reducers/entry.ts";
import { activatesGoal, stopsGoal } from "../../reducers/goal/events.ts";
import {
  clip,
  formatCost,
  formatLines,
  formatTokens,
  indented,
  nameList,
  oneLine,
  plural,
  shownPath,
} from "../../reducers/text.ts";
import { changedFiles, totalsOf } from "./changes-text.ts";
import { editList, goalSummary } from "./goal-text.ts";
import { nextSteps, unmergedLines } from "./next-steps.ts";
import { trialLines } from "./score.ts";
import { timeline } from "./timeline.ts";

const SHOWN_THREADS = 30;
const SHOWN_FILES = 12;
const WRAP_UP_CHARS = 1500;

type Section = [title: string, lines: string[]];
type Context = Pick<ExtensionContext, "cwd" | "sessionManager">;

const fileList = (files: Iterable<string>): string => clip([...new Set(files)].join(", "), 1000);

function costs(threads: readonly Thread[], events: readonly WeftEvent[]): string[] {
  const ended = events.filter((event) => "report" in event);
  const reports = Map.groupBy(ended, ({ threadId }) => threadId);
  const shown = threads.slice(-SHOWN_THREADS);
  const width = Math.max(...shown.map(({ name }) => name.length));
  return shown.map(({ id, name, status, usage }) => {
    const files = fileList(reports.get(id)?.flatMap(({ report }) => report.files) ?? []);
    const figures = `${formatCost(usage.cost).padStart(7)}  ${formatTokens(usage.tokens).padStart(4)} tokens`;
    return `${name.padEnd(width)}  ${status.padEnd(8)}  ${figures}${files && `  wrote ${files}`}`;
  });
}

/** What the parent itself changed with `edit` and `write`, since the latest goal began. */
function parentFiles(branch: readonly SessionEntry[]): string[] {
  const start = branch.findLastIndex((entry) => logs(entry, "goal.started"));
  const messages = branch.slice(start + 1).flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
  const succeeded = new Set(
    messages.flatMap((message) => (message.role === "toolResult" && !message.isError ? [message.toolCallId] : [])),
  );
  return messages
    .flatMap((message) => (message.role === "assistant" ? message.content : []))
    .flatMap((call) =>
      call.type === "toolCall" && ["edit", "write"].includes(call.name) && succeeded.has(call.id)
        ? [String(call.arguments.path)]
        : [],
    );
}

/** The names of the changed files, as far as the calls and reports tell. Shell commands do not. */
function namedFiles(state: State, branch: readonly SessionEntry[], events: readonly WeftEvent[]): Section {
  const changed = new Set([
    ...parentFiles(branch),
    ...events.flatMap((event) => {
      if (event.type === "worktree.merged") return event.files;
      return "report" in event && !state.threads.get(event.threadId)?.spec.worktreeId ? event.report.files : [];
    }),
  ]);
  const cause = state.checkpoints.length > 0 ? "The record of the start is lost" : "The files were not recorded";
  const gap = state.goal ? [`${cause}, so what shell commands changed is missing here.`] : [];
  return [`Changed: ${plural(changed.size, "file")}`, [...(changed.size > 0 ? [fileList(changed)] : []), ...gap]];
}

async function recordedChanges(
  { checkpoints }: State,
  recorder: Recorder,
  unwatched: readonly string[],
): Promise<Section> {
  const range = await goalsChanges(recorder.scanner.store, checkpoints);
  const files = await changedFiles(range);
  const largest = files.toSorted((a, b) => b.added + b.removed - a.added - a.removed).slice(0, SHOWN_FILES);
  const width = Math.min(60, Math.max(0, ...largest.map(({ path }) => path.length)));
  const rows = files
    .filter((file) => largest.includes(file))
    .map(
      (file) =>
        `${shownPath(file.path).padEnd(width)}  ${formatLines(file)}${file.status === "modified" ? "" : `, ${file.status}`}${range.mixed.includes(file.path) ? ", with your edits" : ""}`,
    );
  const rest = files.length > rows.length ? [`and ${files.length - rows.length} more: /weft diff`] : [];
  const blind = unwatched.length > 0 ? [`What changed in ${nameList(unwatched)} was not watched.`] : [];
  return files.length > 0
    ? [`Changed: ${totalsOf(files)}`, [...rows, ...rest, ...blind]]
    : ["Changed", ["No recorded file.", ...blind]];
}

/** The last that the model said in the goal's last turn, or in the reply that closed it. */
function lastWords(branch: readonly SessionEntry[], goal: Goal): string[] {
  const lastWith = (fits: (event: WeftEvent) => boolean): number =>
    branch.findLastIndex((entry) => eventsOf(entry).some(fits));
  const stop = goal.status === "active" ? branch.length : lastWith(stopsGoal);
  const chat = branch.findIndex(
    (entry, index) => index > stop && entry.type === "message" && entry.message.role === "user",
  );
  const words = branch
    .slice(lastWith(activatesGoal) + 1, chat < 0 ? undefined : chat)
    .map((entry) =>
      entry.type === "message" && entry.message.role === "assistant" ? contentText(entry.message.content).trim() : "",
    )
    .findLast(Boolean);
  return words ? [clip(words, WRAP_UP_CHARS)] : [];
}

async function checkLines(ctx: Context, state: State, recorder: Recorder, goal: Goal): Promise<string[]> {
  const { lastCheck, options } = goal;
  if (options.verify === undefined) return [];
  const { edits, unwatched = [] } = await findEdits(ctx, state, recorder);
  const passed = goal.undoneFrom === undefined ? "✓ It last passed." : "■ It has not run since the undo.";
  const result = lastCheck ? (lastCheck.passed ? passed : `✗ ${lastCheck.summary}`) : "It has not run.";
  if (!edits) return [result, "Edits to the check were not watched."];
  const findings = [
    ...(edits.length > 0 ? [`Edits to the check: ${editList({ edits, editCount: edits.length })}`] : []),
    ...(unwatched.length > 0 ? [`Edits to the check in ${nameList(unwatched)} were not watched.`] : []),
  ];
  return [result, ...(findings.length > 0 ? findings : ["Its files are untouched."])];
}

/** The story of this branch. It ends on where things stand, since that is what stays on the screen. */
export async function logText(
  ctx: Context,
  { store, recorder }: { store: Store; recorder: Recorder },
): Promise<string> {
  await recorder.settled();
  store.sync();
  const { state, ledger } = store;
  const { goal } = state;
  const branch = ctx.sessionManager.getBranch();
  const events = branch.flatMap(eventsOf);
  const threads = [...state.threads.values()];
  const spend = store.spend();
  const threadCost = formatCost(threads.reduce((sum, { usage }) => sum + usage.cost, 0));
  const others = goal ? threads.filter(({ goalId }) => goalId !== goal.id).length : 0;
  const ofOthers = others > 0 ? `, ${others} of them outside this goal` : "";
  const latest = threads.length > SHOWN_THREADS ? `; the latest ${SHOWN_THREADS}` : "";
  const unwatched = await unwatchedWork(ctx.cwd, state, recorder).catch(() => []);
  const recorded =
    state.checkpoints.length > 0 ? await recordedChanges(state, recorder, unwatched).catch(() => undefined) : undefined;
  const shares = (cost: number): string =>
    `${formatCost(spend.cost - cost)} by the parent, ${formatCost(cost)} by threads`;
  const text = (...sections: Section[]): string[] =>
    sections.flatMap(([title, lines]) => (lines.length > 0 ? [`${title}\n${indented(lines.join("\n"))}`] : []));
  return [
    ...text(
      ["Timeline", timeline(branch, state)],
      [`Threads: ${threads.length}, for ${threadCost}${ofOthers}${latest}`, costs(threads, events)],
    ),
    ...text(["Trials", trialLines(goal?.score)]),
    ...(goal ? [goalSummary(store, { ...goal, title: oneLine(goal.title, 400) }, 400)] : []),
    ...text(
      ["Notes", goal?.notes ? [goal.notes] : []],
      ["The model's last words", goal ? lastWords(branch, goal) : []],
      recorded ?? namedFiles(state, branch, events),
      ["Check", goal ? await checkLines(ctx, state, recorder, goal) : []],
      ["Unmerged", unmergedLines(state)],
      [`Cost: ${formatCost(spend.cost)}`, goal ? [shares(ledger.threadCostOf(goal.id))] : []],
      ["Next", nextSteps(state, spend, unwatched.length > 0)],
    ),
  ].join("\n\n");
}
