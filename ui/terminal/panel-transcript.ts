import { fauxAssistantMessage } from "@earendil-works/pi-ai";
import type { Progress } from "../../effects/child/protocol.ts";
import { TranscriptFollower } from "../../effects/threads/follow-transcript.ts";
import type { Thread } from "../../machines/state.ts";
import { addItems, type Item } from "../views/panel/transcript-items.ts";

/** The items of one thread's transcript, read from its file between frames and never during one. */
export class PanelTranscript {
  readonly path: string | undefined;
  readonly #follower: TranscriptFollower | undefined;
  readonly #items: Item[] = [];
  #streamed: { text: string; item: Item } | undefined;
  #printing: (Item & { kind: "call" }) | undefined;
  #task: Item | undefined;
  #reading: Promise<void> = Promise.resolve();
  #isQueued = false;

  constructor(path: string | undefined) {
    this.path = path;
    this.#follower = path ? new TranscriptFollower(path) : undefined;
  }

  /** Catches up with the file, and calls `changed` if there was anything new. */
  refresh(changed: () => void): void {
    if (this.#isQueued) return;
    this.#isQueued = true;
    const read = async (): Promise<void> => {
      this.#isQueued = false;
      const fresh = [];
      for await (const entries of this.#follower?.readMore() ?? []) fresh.push(entries);
      for (const entries of fresh) addItems(this.#items, entries);
      if (fresh.length > 0) changed();
    };
    this.#reading = this.#reading.then(read).catch(() => {});
  }

  /** What is on file, and then the message or the output that is still streaming. Before there is a file, the task. */
  items(thread: Thread, progress: Progress | undefined): readonly Item[] {
    if (this.#task?.kind !== "user" || this.#task.text !== thread.task)
      this.#task = { kind: "user", text: thread.task };
    const stored = this.#items.length > 0 ? this.#items : [this.#task];
    if (progress?.output && thread.status === "active") return this.#withOutput(stored, progress.output);
    if (!progress?.streaming || thread.status !== "active") return stored;
    const { text } = progress;
    if (this.#streamed?.text !== text)
      this.#streamed = { text, item: { kind: "assistant", message: fauxAssistantMessage(text) } };
    return [...stored, this.#streamed.item];
  }

  #withOutput(stored: readonly Item[], output: string): readonly Item[] {
    const index = stored.findLastIndex((item) => item.kind === "call" && !item.result);
    const running = stored[index];
    if (running?.kind !== "call") return stored;
    if (this.#printing?.output !== output || this.#printing.call !== running.call)
      this.#printing = { ...running, output };
    return stored.with(index, this.#printing);
  }
}
