import type { CallMarks } from "../../effects/calls.ts";
import type { Receipt } from "../../effects/log/names.ts";
import type { Runtime } from "../../effects/runtime.ts";
import type { Refusal } from "../../machines/decision.ts";
import type { Letter, Thread } from "../../machines/state.ts";
import type { Reply } from "../command.ts";
import type { ThreadRequest } from "./request.ts";

/** Who is asking. Only what the model is shown counts as delivered. */
export interface Caller {
  byModel: boolean;
  signal?: AbortSignal;
  /** Tells a tool row which threads to show while the call blocks. */
  showThreads?(threadIds: string[]): void;
}

export interface ThreadDetails extends Partial<Receipt>, CallMarks {
  threadIds?: string[];
}

export interface Answer extends Reply {
  details?: ThreadDetails;
}

/** What an action works with. */
export interface Scene {
  runtime: Runtime;
  request: ThreadRequest;
  caller: Caller;
}

export interface Result {
  text: string;
  threads?: readonly Thread[];
  /** The letters that the text holds. */
  letters?: readonly Letter[];
  /** The action only looked. */
  looked?: boolean;
  patient?: boolean;
}

export type Action = (scene: Scene) => Result | Refusal | Promise<Result | Refusal>;
