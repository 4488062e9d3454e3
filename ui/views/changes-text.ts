import type { Range } from "../../effects/files/history.ts";
import type { State } from "../../machines/state.ts";
import type { Checkpoint } from "../../reducers/checkpoint/reduce.ts";
import { meanOf } from "../../reducers/goal/score.ts";
import { formatScore } from "../../reducers/goal/score-text.ts";
import { LIMITS } from "../../reducers/limits.ts";
import type { Lines } from "../../reducers/text.ts";
import { alignedRows, formatLines, head, indented, plural, shownPath, sumLines } from "../../reducers/text.ts";

const SHOWN_CHECKPOINTS = 200;

/** What is known of a diff without reading it. */
export interface ChangedFile {
  path: string;
  status: "added" | "deleted" | "modified";
  added: number;
  removed: number;
}

export async function changedFiles({ store, from, to }: Range): Promise<ChangedFile[]> {
  return (await store.changes(from, to)).map(({ path, before, after, added, removed }) => ({
    path,
    status: before ? (after ? "modified" : "deleted") : "added",
    added,
    removed,
  }));
}

export const totalsOf = (files: readonly Lines[]): string =>
  `${plural(files.length, "file")}, ${formatLines(sumLines(files))}`;

/** The files with their line counts, and then the patch from `offset` on, as far as `maxChars` allow. */
export async function diffText(
  range: Range,
  maxChars: number,
  more: (end: number) => string,
  offset = 0,
): Promise<string | undefined> {
  const files = await changedFiles(range);
  if (files.length === 0) return undefined;
  const patch = (await range.store.patch(range.from, range.to, { maxBytes: 4 * (offset + maxChars + 1) })).toString();
  const page = head(patch.slice(offset), maxChars).toWellFormed();
  const end = offset + page.length;
  const rows = files.slice(0, LIMITS.listedFiles).map((file) => `${shownPath(file.path)} ${formatLines(file)}`);
  const summary = offset > 0 ? [] : [`${totalsOf(files)}\n${indented(rows.join("\n"))}`];
  return [...summary, page.trimEnd(), ...(end < patch.length ? [`[Cut. ${more(end)}]`] : [])].join("\n\n");
}

export function authorOf({ by, threadId }: Checkpoint, state: State): string {
  const thread = state.threads.get(threadId ?? "");
  if (thread) return `${thread.spec.worktreeId ? "merge of" : "thread"} ${thread.name}`;
  return by;
}

/** The score of a checkpoint that was measured. */
export function scoreAt({ goal }: State, number: number): string | undefined {
  const score = goal?.score;
  const value =
    score &&
    (number === 0
      ? meanOf(score.baseline.runs)
      : score.trials.findLast(({ checkpoint }) => checkpoint === number)?.score);
  return score && value !== undefined ? formatScore(score, value) : undefined;
}

export function checkpointsText(state: State): string {
  const shown = state.checkpoints.slice(-SHOWN_CHECKPOINTS);
  const isOneDay = new Date(shown[0]?.at ?? 0).toDateString() === new Date().toDateString();
  const rows = shown.map((checkpoint) => {
    const { number, at, files, passed } = checkpoint;
    const time = `${isOneDay ? "" : `${new Date(at).toDateString().slice(4, 10)} `}${new Date(at).toTimeString().slice(0, 8)}`;
    const size = files > 0 ? [plural(files, "file"), formatLines(checkpoint)] : ["", ""];
    return [
      String(number).padStart(String(shown.at(-1)?.number).length),
      time,
      authorOf(checkpoint, state),
      ...size,
      passed === undefined ? "" : `check ${passed ? "passed" : "failed"}`,
      scoreAt(state, number) ?? "",
    ];
  });
  const lines = alignedRows(rows);
  const title = shown.length < state.checkpoints.length ? `Checkpoints, the latest ${shown.length}` : "Checkpoints";
  return `${title}\n${indented([...lines, ...(state.record.missed ? [`✗ ${state.record.missed}`] : [])].join("\n"))}`;
}
