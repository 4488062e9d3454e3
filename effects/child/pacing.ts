import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { AssistantMessage, ToolResultMessage } from "@earendil-works/pi-ai";
import type { Pace } from "../../machines/repetition.ts";
import { RepetitionWatch } from "../../machines/repetition.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { headOf } from "../files/git.ts";
import { statsAt } from "../files/paths.ts";
import { summarizeCalls } from "../log/calls.ts";
import { inBatches } from "../os/batches.ts";
import { repositoryRoot } from "../os/paths.ts";
import { dirtyFiles } from "./progress.ts";
import type { Launch } from "./protocol.ts";

/** Equal for equal files, as far as Git can tell. */
async function stateOfFiles(root: string): Promise<string> {
  const commit = await headOf(root);
  const digestOf = async (path: string): Promise<unknown> => {
    const stats = await statsAt(path);
    const isSmall = stats?.isFile() && stats.size <= LIMITS.recordedFileBytes;
    return [path, isSmall ? hash("sha1", await readFile(path)) : stats?.size];
  };
  return hash("sha1", JSON.stringify([commit, await inBatches(await dirtyFiles(root, commit), digestOf)]));
}

/** Tells whether a child is getting anywhere, by the rules of its parent's goal. */
export class Pacing {
  readonly #watch = new RepetitionWatch();
  readonly #launch: Launch;
  #repliedAt = 0;
  #hasSeenFiles = false;
  /** Responses in a row without a new call. A report with the time in it would keep the files new for ever. */
  #filesOnly = 0;

  constructor(launch: Launch) {
    this.#launch = launch;
  }

  replied(): void {
    this.#repliedAt = Date.now();
  }

  /** The parent has spoken. */
  progressed(): void {
    this.#watch.progressed();
  }

  /** Takes in a response whose calls have run. The files are looked at only if nothing else shows progress. */
  async afterCalls(message: AssistantMessage, results: readonly ToolResultMessage[]): Promise<Pace> {
    const { cwd, writingTools } = this.#launch;
    const now = Date.now();
    const isProgress = this.#watch.observe(summarizeCalls(message, results), now - this.#repliedAt, now);
    const root = !isProgress && results.some(({ toolName }) => writingTools.includes(toolName)) && repositoryRoot(cwd);
    const files = root ? await stateOfFiles(root).catch(() => undefined) : undefined;
    this.#filesOnly = isProgress ? 0 : this.#filesOnly + 1;
    if (files && this.#hasSeenFiles && this.#filesOnly <= LIMITS.repeatedChanges) this.#watch.observeNews([files]);
    else if (files) this.#watch.remember([files]);
    this.#hasSeenFiles ||= !!files;
    return this.#watch.pace(now);
  }
}
