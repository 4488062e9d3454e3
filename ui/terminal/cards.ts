import type { Thread } from "../../machines/state.ts";
import { workedMs } from "../../reducers/thread/reduce.ts";
import type { ThreadCard } from "../views/thread-card.ts";
import type { ThreadSources } from "../views/thread-text.ts";
import { doing } from "../views/thread-text.ts";

/** Gathers what the views show of a thread. It reads memory only. */
export function cardOf(sources: ThreadSources, thread: Thread): ThreadCard {
  const now = Date.now();
  return {
    thread,
    doing: doing(sources, thread, now),
    workedMs: workedMs(thread, now),
    progress: sources.monitor.progress.get(thread.id),
  };
}
