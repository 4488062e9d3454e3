import { nameList } from "../../reducers/text.ts";
import type { Label, Notes } from "./label.ts";
import type { Reading } from "./work.ts";

const sentence = (opening: string, names: readonly string[]): string[] =>
  names.length > 0 ? [`${opening}: ${nameList(names)}.`] : [];

/** What a child is told before its task. */
export function noticeForChild(
  label: Label,
  moved: { to: string; isRebased: boolean; conflicts: string[] } | undefined,
): string {
  return [
    ...(moved
      ? [
          `Your worktree has been made afresh${moved.isRebased ? " from the checkout as it is now" : ""}, in ${moved.to}.`,
        ]
      : []),
    ...sentence("Resolve the conflicts in", moved?.conflicts ?? []),
    ...(moved?.conflicts.length
      ? [
          `Edit each of them here in your worktree: keep what both sides meant, remove the markers (your-work, the-checkout), test and report. If one has no markers, it holds your side, and you can read the other in ${label.checkout}.`,
        ]
      : []),
    ...sentence("The user's checkout has these, and your worktree does not", label.absent),
  ].join(" ");
}

/** What the parent is told with a report. */
export const notesForParent = (label: Label, notes: Notes, work: Reading): string[] => [
  ...sentence("It worked without these, which worktrees lack", label.absent),
  ...(notes.notCopied ? [notes.notCopied] : []),
  ...sentence("It made these, which are ignored and will not merge", work.leftOut),
  ...sentence("It set these aside, which will not merge", work.setAside),
  ...sentence("Its links into the checkout will not merge", work.links),
  ...sentence("It threw away the checkout's uncommitted changes, which a merge will keep, in", work.discarded),
  ...(work.diverged ? ["It ended on other history than it began on, so it can be merged only as a branch."] : []),
];
