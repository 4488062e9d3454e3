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
const MAX_NAMES = 100;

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
  /** The names that have come or gone since the last scan, if they are known and few. */
  #renamed: Set<string> | undefined;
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

  /** A scan is about to begin. Returns the only places where it can find new files, if that is known. */
  async reset(): Promise<string[] | undefined> {
    await this.mayHaveChanged();
    const renamed = this.isWatching ? this.#renamed : undefined;
    this.#mayHaveChanged = false;
    this.#renamed = new Set();
    return renamed && [...renamed];
  }

  /** A scan has failed, so what it would have found is still to be found. */
  invalidate(): void {
    this.#mayHaveChanged = true;
    this.#renamed = undefined;
  }

  /** Whether one of these names is a folder that is not watched. */
  async hasUnwatchedFolder(renamed: readonly string[]): Promise<boolean> {
    const names = renamed.filter((path) => !this.#watchers.has(path) && !isCache(path));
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

  /** Watches these folders too. */
  async add(all: readonly string[]): Promise<void> {
    const folders = all.filter((folder) => !this.#watchers.has(folder));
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
    const watcher = watch(join(this.#root, folder), { persistent: false }, (event, name) => {
      if (!name || name === ".gitignore") this.invalidate();
      else if (event === "rename") this.#onRename(posix.join(folder, name));
      else this.#mayHaveChanged = true;
    });
    this.#watchers.set(
      folder,
      watcher.on("error", () => this.close()),
    );
    // Something may have appeared there since the scan.
    this.#noteRenamed(folder || ".");
  }

  /** A folder that has been moved or deleted takes its watches along, and one that takes its name needs new ones. */
  #onRename(path: string): void {
    for (const [folder, watcher] of this.#watchers.has(path) ? this.#watchers : []) {
      if (folder !== path && !folder.startsWith(`${path}/`)) continue;
      watcher.close();
      this.#watchers.delete(folder);
    }
    this.#noteRenamed(path);
  }

  #noteRenamed(path: string): void {
    this.#mayHaveChanged = true;
    this.#renamed?.add(path);
    if ((this.#renamed?.size ?? 0) > MAX_NAMES) this.invalidate();
  }
}
