import { existsSync } from "node:fs";
import { lstat } from "node:fs/promises";
import { join } from "node:path";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { type AgentToolResult, calculateContextTokens } from "@earendil-works/pi-coding-agent";
import { clipStart } from "../../reducers/text.ts";
import { git, headOf, nulSeparated, untrackedFiles } from "../files/git.ts";
import { describeCall } from "../log/calls.ts";
import { FILE_TIME_LAG_MS } from "../os/clock.ts";
import { repositoryRoot, toolPath } from "../os/paths.ts";
import { send } from "./channel.ts";
import type { Launch, Progress } from "./protocol.ts";

const SEND_EVERY_MS = 100;
const KEPT_CALLS = 30;
const KEPT_TEXT_CHARS = 2000;
const KEPT_FILES = 2000;

/** What differs from `base`, whether it is unstaged, staged or committed since. */
export async function dirtyFiles(root: string, base: string | undefined): Promise<string[]> {
  const tracked = base ? ["diff-index", "-z", "--name-only", base] : ["ls-files", "-z"];
  const lists = await Promise.all([git(root, tracked).then(nulSeparated), untrackedFiles(root)]);
  return lists
    .flat()
    .slice(0, KEPT_FILES)
    .map((file) => join(root, file));
}

/** Keeps the parent's picture of one child up to date, at a bounded rate and size. */
export class ProgressReporter {
  readonly files: Set<string>;
  readonly #launch: Launch;
  readonly #running = new Map<string, { text: string; since: number; output?: string }>();
  #calls: string[] = [];
  #message: AssistantMessage | undefined;
  #streaming = false;
  #contextTokens = 0;
  #timer: NodeJS.Timeout | undefined;
  /** The commit that it began on, and the files that were deleted already. */
  #checkout: { root: string; base: string | undefined; missing: Set<string> } | undefined;
  #scan: Promise<void> = Promise.resolve();

  constructor(launch: Launch) {
    this.#launch = launch;
    this.files = new Set(launch.changedFiles);
  }

  /** Notes how the checkout stands, without holding up the first request. */
  begin(): void {
    const root =
      this.#launch.writingTools.length > 0 && !this.#launch.worktree ? repositoryRoot(this.#launch.cwd) : undefined;
    if (root) this.#queue(async () => this.#start(root));
  }

  async #start(root: string): Promise<void> {
    const base = await headOf(root);
    const dirty = await dirtyFiles(root, base);
    this.#checkout = { root, base, missing: new Set(dirty.filter((path) => !existsSync(path))) };
  }

  #queue(scan: () => Promise<void>): void {
    this.#scan = this.#scan.then(scan).catch(() => {});
  }

  /** Resolves when the looks at the checkout are done. A change made during one would be put down to the wrong call. */
  get scanned(): Promise<void> {
    return this.#scan;
  }

  get trace(): string {
    return this.#calls.slice(-3).join("; ");
  }

  spoke(message: AssistantMessage, streaming: boolean): void {
    if (message.content.some(({ type }) => type === "text")) this.#message = message;
    this.#streaming = streaming && this.#message === message;
    if (!streaming) this.#contextTokens = calculateContextTokens(message.usage) || this.#contextTokens;
    this.#sendSoon();
  }

  callStarted(id: string, tool: string, input: Record<string, unknown>): void {
    const text = describeCall(tool, input);
    this.#running.set(id, { text, since: Date.now() });
    this.#calls = [...this.#calls.slice(1 - KEPT_CALLS), text];
    if (this.#launch.writingTools.includes(tool)) this.#send();
    else this.#sendSoon();
  }

  callPrinted(id: string, { content }: Partial<AgentToolResult<unknown>> = {}): void {
    const call = this.#running.get(id);
    const last = content?.findLast((block) => block.type === "text");
    if (call && last) call.output = clipStart(last.text, KEPT_TEXT_CHARS);
    this.#sendSoon();
  }

  callEnded(id: string, tool: string, input: Record<string, unknown> | undefined, failed: boolean): void {
    const since = this.#running.get(id)?.since;
    this.#running.delete(id);
    this.#sendSoon();
    if (since === undefined || !this.#launch.writingTools.includes(tool)) return;
    if (tool !== "edit" && tool !== "write") this.#queue(() => this.#findChanges(since));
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
    if (!this.#checkout) return;
    const { root, base, missing } = this.#checkout;
    const paths = await dirtyFiles(root, base);
    const times = await Promise.all(paths.map((path) => lstat(path).catch(() => undefined)));
    const isChanged = (path: string, index: number): boolean =>
      times[index] ? times[index].ctimeMs >= since - FILE_TIME_LAG_MS : !missing.has(path);
    this.#changed(paths.filter(isChanged));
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
      output: [...this.#running.values()].findLast(({ output }) => output)?.output ?? "",
      contextUsed: Math.min(1, this.#contextTokens / this.#launch.model.contextWindow) || 0,
      files: [...this.files],
    };
    send({ type: "progress", launchId: this.#launch.launchId, progress });
  }
}
