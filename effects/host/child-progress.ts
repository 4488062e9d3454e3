import { stat } from "node:fs/promises";
import { join } from "node:path";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { clipStart } from "../../reducers/text.ts";
import { describeCall } from "../calls.ts";
import { git, nulSeparated } from "../git/git.ts";
import { repositoryRoot, toolPath } from "../paths.ts";
import { send } from "./channel.ts";
import type { Launch, Progress } from "./protocol.ts";

const SEND_EVERY_MS = 100;
const KEPT_CALLS = 30;
const KEPT_TEXT_CHARS = 2000;
const KEPT_FILES = 2000;
/** File times lag the clock by up to a scheduler tick. */
const FILE_TIME_SLACK_MS = 20;

/** Keeps the parent's picture of one child up to date, at a bounded rate and size. */
export class ChildProgress {
  readonly files = new Set<string>();
  readonly #launch: Launch;
  readonly #running = new Map<string, { text: string; since: number }>();
  #calls: string[] = [];
  #message: AssistantMessage | undefined;
  #streaming = false;
  #timer: NodeJS.Timeout | undefined;
  #scan: Promise<void> = Promise.resolve();

  constructor(launch: Launch) {
    this.#launch = launch;
  }

  get trace(): string {
    return this.#calls.slice(-3).join("; ");
  }

  spoke(message: AssistantMessage, streaming: boolean): void {
    if (message.content.some(({ type }) => type === "text")) this.#message = message;
    this.#streaming = streaming && this.#message === message;
    this.#sendSoon();
  }

  callStarted(id: string, tool: string, input: Record<string, unknown>): void {
    const text = describeCall(tool, input);
    this.#running.set(id, { text, since: Date.now() });
    this.#calls = [...this.#calls.slice(1 - KEPT_CALLS), text];
    if (this.#launch.writingTools.includes(tool)) this.#send();
    else this.#sendSoon();
  }

  callEnded(id: string, tool: string, input: Record<string, unknown> | undefined, failed: boolean): void {
    const since = this.#running.get(id)?.since;
    this.#running.delete(id);
    this.#sendSoon();
    if (since === undefined || !this.#launch.writingTools.includes(tool)) return;
    if (tool !== "edit" && tool !== "write")
      this.#scan = this.#scan.then(() => this.#findChanges(since)).catch(() => {});
    else if (!failed && typeof input?.path === "string") this.#changed([toolPath(this.#launch.cwd, input.path)]);
  }

  async finish(): Promise<void> {
    await this.#scan;
    this.#running.clear();
    this.#streaming = false;
    this.#send();
  }

  /** A shell command does not say what it wrote, so Git is asked what has changed since it began. */
  async #findChanges(since: number): Promise<void> {
    const root = repositoryRoot(this.#launch.cwd);
    if (!root) return;
    const dirty = nulSeparated(await git(root, ["ls-files", "-z", "--modified", "--others", "--exclude-standard"]));
    const paths = dirty.slice(0, KEPT_FILES).map((file) => join(root, file));
    const times = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)));
    this.#changed(paths.filter((_path, index) => (times[index]?.ctimeMs ?? 0) >= since - FILE_TIME_SLACK_MS));
  }

  #changed(paths: string[]): void {
    for (const path of paths) if (this.files.size < KEPT_FILES) this.files.add(path);
    if (paths.length > 0) this.#send();
  }

  #sendSoon(): void {
    this.#timer ??= setTimeout(() => this.#send(), SEND_EVERY_MS);
  }

  #send(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const lastText = this.#message?.content.findLast((block) => block.type === "text");
    const progress: Progress = {
      activity: [...this.#running.values()].map(({ text }) => text).join("; "),
      calls: this.#calls,
      text: clipStart(lastText?.text ?? "", KEPT_TEXT_CHARS),
      streaming: this.#streaming,
      files: [...this.files],
    };
    send({ type: "progress", runId: this.#launch.runId, progress });
  }
}
