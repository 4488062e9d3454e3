import { mergeAndWait } from "../../effects/threads/merge.ts";
import { Refusal } from "../../machines/decision.ts";
import type { Thread } from "../../machines/state.ts";
import { worktreeOf } from "../../machines/state.ts";
import { formatLines, nameList, plural } from "../../reducers/text.ts";
import type { ActionContext, Result } from "./action-context.ts";

export async function merge(
  { store, loop, monitor, request, caller }: ActionContext,
  thread: Thread,
): Promise<Result | Refusal> {
  const end = await mergeAndWait(store, monitor, thread, request.branch, [caller.signal, loop.userInput]);
  if (end instanceof Refusal) return end;
  switch (end.type) {
    case "worktree.merge_refused":
      return new Refusal(end.code, end.reason);
    case "worktree.conflicted":
      return new Refusal(
        "conflict",
        `Nothing was changed. Conflicts in: ${end.files.join(", ")}. Resume ${thread.name}, which then resolves them on the current checkout, and merge again.`,
      );
    case "worktree.branched":
      return {
        text: `${thread.name}'s work is the new branch ${end.branch}, at ${end.commit.slice(0, 10)}. The files and the current branch are unchanged.${end.mixed?.length ? ` It builds on uncommitted changes, and so includes them, in: ${nameList(end.mixed)}.` : ""}`,
      };
    case "worktree.merged": {
      const { fileCount, files, added = 0, removed = 0, leftAlone = [], leftOut = [] } = end;
      const path = worktreeOf(store.state, thread)?.path;
      const lines = [
        fileCount > 0
          ? `Merged ${plural(fileCount, "file")} from ${thread.name}: ${nameList(files, fileCount, 50)} (${formatLines({ added, removed })}). Nothing was committed.`
          : `Nothing to merge: ${thread.name} has no change that is new to the checkout since its spawn or last merge.`,
        leftAlone.length > 0 &&
          `Left alone, since the checkout has its own, unrecorded: ${nameList(leftAlone)}. The thread's are in ${path}.`,
        leftOut.length > 0 &&
          `Not merged, being ignored, set aside or links into the checkout: ${nameList(leftOut)}. They are in ${path}.`,
      ];
      return { text: lines.filter(Boolean).join("\n") };
    }
  }
}
