import { Refusal } from "../../machines/decision.ts";
import { isMerging, needsAttention, type State, type Thread, worktreeOf } from "../../machines/state.ts";
import { writerIn } from "../../machines/thread/schedule.ts";
import { LIMITS } from "../../reducers/limits.ts";
import type { MergeEnd } from "../../reducers/worktree/events.ts";
import type { Store } from "../log/store.ts";
import { until } from "../log/until.ts";
import type { ThreadMonitor } from "./monitor.ts";

/** Asks for a merge and waits for its end. If a signal aborts before it has had its turn, it is called off. */
export async function mergeAndWait(
  store: Store,
  monitor: ThreadMonitor,
  thread: Thread,
  branch: string | undefined,
  signals: ReadonlyArray<AbortSignal | undefined>,
): Promise<MergeEnd | Refusal> {
  const decision = store.dispatch({ type: "requestMerge", threadId: thread.id, branch });
  if (decision instanceof Refusal) return decision;
  const { worktreeId = "", checkout } = thread.spec;
  const hasEnded = (state: State): boolean => {
    const worktree = worktreeOf(state, thread);
    return !worktree || !isMerging(worktree);
  };
  const holder = (): string | undefined => {
    const writer = writerIn(store.state, checkout);
    return writer ? `thread ${writer.name}` : monitor.lockHolder(worktreeId);
  };
  const isPointless = (state: State): boolean => holder() !== undefined && needsAttention(state);
  await until(store, (state) => hasEnded(state) || isPointless(state), { signals, timeoutMs: LIMITS.waitMs });
  const reason = `Nothing was changed: ${holder() ?? "another merge"} is writing in the checkout. Merge again when it has finished.`;
  store.dispatch({ type: "cancelMerge", worktreeId, reason });
  await until(store, hasEnded);
  return (
    worktreeOf(store.state, thread)?.merge?.end ??
    new Refusal("read_only", store.readOnly ?? "The merge was cut short.")
  );
}
