import type { Runtime } from "../../effects/runtime.ts";
import type { Thread } from "../../machines/state.ts";
import { workedMs } from "../../reducers/thread.ts";
import { doing } from "../threads/describe.ts";
import type { ThreadCard } from "../views/thread-card.ts";

/** Gathers what the views show of a thread. It reads memory only. */
export function cardOf(runtime: Runtime, thread: Thread): ThreadCard {
  const now = Date.now();
  return {
    thread,
    doing: doing(runtime, thread, now),
    workedMs: workedMs(thread, now),
    progress: runtime.workshop.progress.get(thread.id),
  };
}
