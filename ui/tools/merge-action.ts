import { mergeAndWait } from "../../effects/threads/merge.ts";
import { Refusal } from "../../machines/decision.ts";
import type { Thread } from "../../machines/state.ts";
import { clip, plural } from "../../reducers/text.ts";
import type { ActionContext, Result } from "./action-context.ts";

export async function merge(
  { store, loop, monitor, caller }: ActionContext,
  thread: Thread,
): Promise<Result | Refusal> {
  const end = await mergeAndWait(store, monitor, thread, [caller.signal, loop.userInput]);
  if (end instanceof Refusal) return end;
  switch (end.type) {
    case "worktree.merge_refused":
      return new Refusal(end.code, end.reason);
    case "worktree.conflicted":
      return new Refusal(
        "conflict",
        `Nothing was changed. Conflicts in: ${end.files.join(", ")}. Resume ${thread.name}, which then resolves them on the current checkout, and merge again.`,
      );
    case "worktree.merged":
      if (end.fileCount === 0) return { text: `Nothing to merge: the checkout has all of ${thread.name}'s work.` };
      return {
        text: `Merged ${plural(end.fileCount, "file")} from ${thread.name}: ${clip(end.files.join(", "), 2000)}`,
      };
  }
}
