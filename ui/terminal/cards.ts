// Gathers what the views show of the goal and of a thread. A frame reads memory only.

import { setImmediate as nextTick } from "node:timers/promises";
import type { Range } from "../../effects/files/history.ts";
import { goalsChanges } from "../../effects/files/history.ts";
import type { Goal, Thread } from "../../machines/state.ts";
import { workedMs } from "../../reducers/thread/reduce.ts";
import type { Threads } from "../tools/action-context.ts";
import type { ChangedFile } from "../views/changes-text.ts";
import { changedFiles } from "../views/changes-text.ts";
import type { GoalCard } from "../views/goal-card.ts";
import type { ThreadCard } from "../views/thread-card.ts";
import type { ThreadSources } from "../views/thread-text.ts";
import { doing } from "../views/thread-text.ts";

export function cardOf(sources: ThreadSources, thread: Thread): ThreadCard {
  const now = Date.now();
  return {
    thread,
    doing: doing(sources, thread, now),
    workedMs: workedMs(thread, now),
    progress: sources.monitor.progress.get(thread.id),
  };
}

/** The files of a diff that takes a while to read. The last answer stands until the next has come. */
export class ChangedFiles {
  readonly #changed: () => void;
  #files: readonly ChangedFile[] | undefined;
  #key: string | undefined;
  #isReading = false;

  constructor(changed: () => void) {
    this.#changed = changed;
  }

  /** `key` is equal for equal ranges. */
  get(key: string, range: () => Range | Promise<Range>): readonly ChangedFile[] | undefined {
    if (key !== this.#key && !this.#isReading) void this.#read(key, range);
    return this.#files;
  }

  async #read(key: string, range: () => Range | Promise<Range>): Promise<void> {
    [this.#key, this.#isReading] = [key, true];
    await nextTick();
    this.#files = await Promise.resolve()
      .then(range)
      .then(changedFiles)
      .catch(() => undefined);
    this.#isReading = false;
    this.#changed();
  }
}

export function goalCardOf({ store, monitor, recorder }: Threads, goal: Goal, changes: ChangedFiles): GoalCard {
  const { state } = store;
  const latest = state.checkpoints.at(-1);
  const range = (): Promise<Range> => goalsChanges(recorder.scanner.store, state.checkpoints);
  return {
    goal,
    state,
    spend: store.spend(),
    files: latest?.number ? changes.get(`${latest.at} ${latest.tree}`, range) : undefined,
    output: goal.tags.includes("checking") || goal.phase === "measuring" ? monitor.commandOutput : "",
    now: Date.now(),
  };
}
