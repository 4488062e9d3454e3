import { activeGoal } from "../../machines/state.ts";
import type { Recorder } from "../files/recorder.ts";
import type { Trials } from "../goal/trials.ts";
import type { Store } from "../log/store.ts";
import { unlessAborted } from "../os/batches.ts";
import { watchForJobs } from "../os/owned.ts";
import { toolPath } from "../os/paths.ts";
import type { ParentLoop } from "../parent/loop.ts";
import { isReadOnly } from "../roles/tool-names.ts";
import type { Uses } from "../session/session.ts";

/** Tells the recorder when a tool of the goal's model may be writing. `ownTools` are Weft's, which never do so themselves. */
export function recordParentWrites(
  { pi, ctx }: Uses<"pi" | "ctx">,
  { store, loop, recorder, trials }: { store: Store; loop: ParentLoop; recorder: Recorder; trials: Trials },
  ownTools: readonly string[],
): void {
  const opening = new Map<string, { opened: Promise<unknown>; leftJob(): boolean }>();

  pi.on("tool_call", async ({ toolName, toolCallId, input, parentToolCallId }, { signal }) => {
    if (parentToolCallId || isReadOnly(toolName) || ownTools.includes(toolName)) return;
    const path: unknown = Object(input).path;
    const paths =
      (toolName === "edit" || toolName === "write") && typeof path === "string" ? [toolPath(ctx.cwd, path)] : undefined;
    const goal = activeGoal(store.state);
    // Outside a goal the write is the user's, and so is what they ask for between trials, which no take-back may remove.
    const isGoals = goal && !(goal.score && loop.isAnswering);
    const opened = trials
      .settled()
      .then(() => (isGoals ? recorder.open(toolCallId, { by: "goal" }, paths) : recorder.settled()));
    opening.set(toolCallId, { opened, leftJob: watchForJobs(Object(input)) });
    if (!isGoals) store.dispatch({ type: "loseAttribution" });
    // The first checkpoint of a large checkout takes seconds, and Escape must not wait for it.
    await unlessAborted(opened, signal);
  });

  pi.on("tool_execution_end", ({ toolCallId }) => {
    const call = opening.get(toolCallId);
    if (call?.leftJob()) store.dispatch({ type: "loseAttribution" });
    void call?.opened.then(() => recorder.close(toolCallId));
    opening.delete(toolCallId);
  });
}
