import { activeGoal } from "../../machines/state.ts";
import type { Recorder } from "../files/recorder.ts";
import type { Store } from "../log/store.ts";
import { unlessAborted } from "../os/batches.ts";
import { watchForJobs } from "../os/owned.ts";
import { toolPath } from "../os/paths.ts";
import { isReadOnly } from "../roles/tool-names.ts";
import type { Uses } from "../session/session.ts";

/** Tells the recorder when a tool of the goal's model may be writing. `ownTools` are Weft's, which never do so themselves. */
export function recordParentWrites(
  { pi, ctx }: Uses<"pi" | "ctx">,
  store: Store,
  recorder: Recorder,
  ownTools: readonly string[],
): void {
  const opening = new Map<string, { opened: Promise<unknown>; leftJob(): boolean }>();

  pi.on("tool_call", async ({ toolName, toolCallId, input, parentToolCallId }, { signal }) => {
    if (parentToolCallId || isReadOnly(toolName) || ownTools.includes(toolName)) return;
    const path: unknown = Object(input).path;
    const paths =
      (toolName === "edit" || toolName === "write") && typeof path === "string" ? [toolPath(ctx.cwd, path)] : undefined;
    // Outside a goal the write is the user's, and must only not run into the goal's last checkpoint.
    const opened = activeGoal(store.state) ? recorder.open(toolCallId, { by: "goal" }, paths) : recorder.settled();
    opening.set(toolCallId, { opened, leftJob: watchForJobs(Object(input)) });
    if (!activeGoal(store.state)) store.dispatch({ type: "loseAttribution" });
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
