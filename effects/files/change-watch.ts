import { type FSWatcher, readFileSync, watch } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, posix } from "node:path";
import { setImmediate as nextTick } from "node:timers/promises";
import { inBatches } from "../os/batches.ts";
import { isCache } from "./exclusions.ts";
import { statsAt } from "./paths.ts";

/** Below this many folders, a scan is as quick as to be no cost. */
const WORTHWHILE_FOLDERS = 100;

const MAX_EMPTY_FOLDERS = 1000;

/** The user's editor and dev server need watches too. */
const SHARE_OF_WATCHES = 0.25;

/** Only Linux reports a change by the time that the write returns. */
function affordableWatches(): number {
  if (process.platform !== "linux") return 0;
  return Number(readFileSync("/proc/sys/fs/inotify/max_user_watches", "utf8")) * SHARE_OF_WATCHES;
}

/**
 * Spares the scan before each writing tool in a large checkout, by knowing that no file has changed since the last.
 * Whenever it cannot know, it says that one may have.
 */
export class ChangeWatch {
  readonly #root: string;
  readonly #watchers = new Map<string, FSWatcher>();
  /** Names that have come or gone, any of which may be a new folder. */
  readonly #renamed = new Set<string>();
  #mayHaveChanged = true;
  #state: "new" | "watching" | "off" = "new";

  constructor(root: string) {
    this.#root = root;
  }

  get isNew(): boolean {
    return this.#state === "new";
  }

  get isWatching(): boolean {
    return this.#state === "watching";
  }

  async mayHaveChanged(): Promise<boolean> {
    // Two ticks, so that the event loop has polled for what the kernel has queued.
    for (let tick = 0; tick < 2 && this.#state === "watching"; tick++) await nextTick();
    return this.#state !== "watching" || this.#mayHaveChanged;
  }

  /** A scan is about to begin. */
  async reset(): Promise<void> {
    await this.mayHaveChanged();
    this.#mayHaveChanged = false;
  }

  /** A scan has failed, so what it would have found is still to be found. */
  invalidate(): void {
    this.#mayHaveChanged = true;
  }

  /** Whether a folder has appeared that no recorded file is in. Call it after `add`. */
  async hasUnwatchedFolder(): Promise<boolean> {
    const names = [...this.#renamed].filter((path) => !this.#watchers.has(path) && !isCache(path));
    this.#renamed.clear();
    return (await inBatches(names, async (path) => (await statsAt(this.#root, path))?.isDirectory())).includes(true);
  }

  /** Watches folders that hold no recorded file, and those inside them, where the user may save one. */
  async addEmpty(folders: readonly string[]): Promise<void> {
    const all = folders.map((folder) => folder.slice(0, -1));
    for (const folder of all) {
      if (all.length > MAX_EMPTY_FOLDERS) return this.close();
      const entries = await readdir(join(this.#root, folder), { withFileTypes: true }).catch(() => []);
      if (entries.some(({ name }) => name === ".git")) continue;
      all.push(...entries.flatMap((one) => (one.isDirectory() && !isCache(one.name) ? [`${folder}/${one.name}`] : [])));
    }
    await this.add(all);
  }

  /** Watches these folders, anew if it did already: one that was deleted and made again is another. */
  async add(folders: readonly string[]): Promise<void> {
    try {
      const isUseful = this.#state === "watching" || (this.isNew && folders.length >= WORTHWHILE_FOLDERS);
      if (!isUseful || this.#watchers.size + folders.length > affordableWatches()) return this.close();
      this.#state = "watching";
      await inBatches(folders, (folder) => this.#state === "watching" && this.#watch(folder));
    } catch {
      this.close();
    }
  }

  close(): void {
    this.#state = "off";
    void inBatches([...this.#watchers.values()], (watcher) => watcher.close());
    this.#watchers.clear();
  }

  #watch(folder: string): void {
    const changed = (): void => this.invalidate();
    const old = this.#watchers.get(folder);
    const watcher = watch(join(this.#root, folder), { persistent: false }, (event, name) => {
      if (event === "rename" && name) this.#renamed.add(posix.join(folder, name));
      changed();
    });
    this.#watchers.set(folder, watcher.on("error", changed));
    old?.close();
    // Something may have changed there since the scan.
    if (!old) changed();
  }
}
