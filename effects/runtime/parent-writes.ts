import { activeGoal } from "../../machines/state.ts";
import { gitPath } from "../files/paths.ts";
import type { Recorder } from "../files/recorder.ts";
import type { Trials } from "../goal/trials.ts";
import type { Store } from "../log/store.ts";
import { unlessAborted } from "../os/batches.ts";
import { watchForJobs } from "../os/owned.ts";
import { toolPath } from "../os/paths.ts";
import type { ParentLoop } from "../parent/loop.ts";
import { isReadOnly } from "../roles/tool-names.ts";
import type { Uses } from "../session/session.ts";

/** How long a call that Pi's death has cut off is taken to have gone on. */
const CUT_OFF_MS = 5000;

/** The only files that a call writes, if that is known. */
function writtenPaths(cwd: string, toolName: string, input: unknown): string[] | undefined {
  const { path } = Object(input);
  return (toolName === "edit" || toolName === "write") && typeof path === "string" ? [toolPath(cwd, path)] : undefined;
}

/** After a crash: records what the goal's last calls wrote as the goal's. It would else pass for the user's, and no undo would take it back. */
export async function recordLastWrites(
  { ctx }: Uses<"ctx">,
  recorder: Recorder,
  ownTools: readonly string[],
): Promise<void> {
  const entries = ctx.sessionManager.getBranch().filter((entry) => entry.type === "message");
  const index = entries.findLastIndex(
    ({ message }) => message.role === "assistant" && message.content.some(({ type }) => type === "toolCall"),
  );
  const [response, ...later] = index < 0 ? [] : entries.slice(index);
  if (response?.message.role !== "assistant") return;
  const since = Date.parse(response.timestamp);
  for (const call of response.message.content) {
    if (call.type !== "toolCall" || isReadOnly(call.name) || ownTools.includes(call.name)) continue;
    const result = later.find(({ message }) => message.role === "toolResult" && message.toolCallId === call.id);
    const until = result ? Date.parse(result.timestamp) : since + CUT_OFF_MS;
    const paths = writtenPaths(ctx.cwd, call.name, call.arguments)?.map((path) => gitPath(recorder.root, path));
    recorder.spans.set(call.id, { by: "goal", since, until, paths: paths && new Set(paths) });
  }
  if (recorder.spans.size > 0) await recorder.checkpoint();
}

/** Tells the recorder when a tool of the goal's model may be writing. `ownTools` are Weft's, which never do so themselves. */
export function recordParentWrites(
  { pi, ctx }: Uses<"pi" | "ctx">,
  { store, loop, recorder, trials }: { store: Store; loop: ParentLoop; recorder: Recorder; trials: Trials },
  ownTools: readonly string[],
): void {
  const opening = new Map<string, { opened: Promise<unknown>; leftJob(): boolean }>();

  pi.on("tool_call", async ({ toolName, toolCallId, input, parentToolCallId }, { signal }) => {
    if (parentToolCallId || isReadOnly(toolName) || ownTools.includes(toolName)) return;
    const paths = writtenPaths(ctx.cwd, toolName, input);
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
