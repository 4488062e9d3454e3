import type { Range } from "../../effects/files/history.ts";
import type { Recorder } from "../../effects/files/recorder.ts";
import type { Store } from "../../effects/log/store.ts";
import type { ParentLoop } from "../../effects/parent/loop.ts";
import type { Wording } from "../../effects/parent/report-text.ts";
import type { Uses } from "../../effects/session/session.ts";
import type { ThreadMonitor } from "../../effects/threads/monitor.ts";
import type { Worktrees } from "../../effects/worktrees/worktrees.ts";
import type { Refusal } from "../../machines/decision.ts";
import type { OutboxMessage, Thread } from "../../machines/state.ts";
import type { ThreadRequest } from "./thread-schema.ts";

/** Who is asking. Only what the model is shown counts as delivered. */
export interface Caller {
  byModel: boolean;
  signal?: AbortSignal;
  /** Tells a tool row which threads to show while the call blocks. */
  showThreads?(threadIds: string[]): void;
}

/** The parts of the runtime that actions use. */
export interface Threads {
  store: Store;
  loop: ParentLoop;
  monitor: ThreadMonitor;
  wording: Wording;
  recorder: Recorder;
  worktrees: Worktrees;
}

export interface ActionContext extends Threads {
  session: Uses<"pi" | "ctx" | "settings" | "user">;
  request: ThreadRequest;
  caller: Caller;
}

export interface Result {
  text: string;
  threads?: readonly Thread[];
  /** The outbox messages that the text holds. */
  messages?: readonly OutboxMessage[];
  /** The diff that the text shows. */
  range?: Range;
  /** The action only looked. */
  looked?: boolean;
}

export type Action = (context: ActionContext) => Result | Refusal | Promise<Result | Refusal>;
