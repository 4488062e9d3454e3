import { randomUUID } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { NewCheckpoint } from "../../machines/checkpoint/decide.ts";
import { Refusal } from "../../machines/decision.ts";
import type { Checkpoint } from "../../reducers/checkpoint/reduce.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, sumLines } from "../../reducers/text.ts";
import type { Store } from "../log/store.ts";
import { select, serial } from "../os/batches.ts";
import { isInside, realPath, repositoryRoot } from "../os/paths.ts";
import { messageOf } from "../os/text.ts";
import { type Applied, applyChanges } from "./apply.ts";
import { attribute, type Owner, type WriteSpan } from "./attribution.ts";
import { ChangeWatch } from "./change-watch.ts";
import { repairCheckout, type Scanners } from "./checkouts.ts";
import { nulSeparated, positionOf, runGit } from "./git.ts";
import { gitPath, isListed, isUnnamable, statsAt } from "./paths.ts";
import { type Scan, type Scanner, type ScanOptions, TooLarge } from "./scanner.ts";
import type { FileChange, FileStore } from "./store.ts";

export interface RecorderOptions {
  log: Store;
  scanners: Scanners;
  cwd: string;
  isEnabled: boolean;
  /** Pi's and Weft's own files and folders, in case they are inside the checkout. */
  ownFiles: string[];
  warn(text: string): void;
  /** The spans that were open before a reload. */
  spans?: Map<string, WriteSpan>;
}

const total = (changes: readonly FileChange[]): Pick<NewCheckpoint, "files" | "added" | "removed"> => ({
  files: changes.length,
  ...sumLines(changes),
});

/** Takes the checkpoints of the session's own checkout, and tells the goal's changes from the user's. */
export class Recorder {
  /** The repository's root, or the working folder if there is none or it is the home folder. */
  readonly root: string;
  /** What is locked while anything writes there. */
  readonly checkout: string;
  readonly spans: Map<string, WriteSpan>;
  readonly #options: RecorderOptions;
  readonly #inTurn = serial();
  #off: string | undefined;
  #unrecorded: readonly string[] | undefined;
  /** Present while the state wants a record. */
  #watch: ChangeWatch | undefined;
  #queued: Promise<Checkpoint | undefined> | undefined;
  #ignoredAtStart: { file: string; paths: ReadonlySet<string> } | undefined;

  constructor(options: RecorderOptions) {
    const cwd = realPath(options.cwd);
    const holdsHome = (folder: string): boolean => isInside(folder, realPath(homedir()));
    this.#options = options;
    this.spans = options.spans ?? new Map();
    this.checkout = repositoryRoot(cwd) ?? cwd;
    this.root = holdsHome(this.checkout) ? cwd : this.checkout;
    if (!options.isEnabled) this.#off = "The setting goal.checkpoints is off.";
    else if (holdsHome(cwd)) this.#off = "Files are not recorded in the home folder itself.";
  }

  get scanner(): Scanner {
    return this.#options.scanners.of(this.root, this.#options.log.state.record.store);
  }

  get isRecording(): boolean {
    return this.#watch !== undefined && !this.#off;
  }

  /** Records from now on, until the returned function is called. */
  start(): () => void {
    const watch = new ChangeWatch(this.root);
    this.#watch = watch;
    void this.checkpoint();
    return () => {
      watch.close();
      if (this.#watch === watch) this.#watch = undefined;
    };
  }

  /** Something of the goal's is about to write. What has changed until now is recorded first, as whoever's it is. */
  async open(id: string, owner: Owner, absolutePaths?: readonly string[]): Promise<void> {
    if (!this.isRecording) return;
    // A write through a dangling link lands elsewhere, and one through a hard link elsewhere too.
    const stats = absolutePaths?.[0] ? await statsAt(absolutePaths[0]) : undefined;
    const isLink = stats?.isSymbolicLink() || (stats?.isFile() && stats.nlink > 1);
    await this.#open(id, owner, isLink ? undefined : absolutePaths?.map((path) => gitPath(this.root, path)));
  }

  /** It has ended. Its checkpoint is taken in the background. */
  close(id: string): void {
    const span = this.spans.get(id);
    if (!span || span.until !== undefined) return;
    span.until = Date.now();
    void this.checkpoint();
  }

  /** Runs something of the goal's that may write anywhere, or only to `paths`. */
  async during<Result>(work: () => Promise<Result>, paths?: readonly string[]): Promise<Result> {
    const id = randomUUID();
    if (this.isRecording) await this.#open(id, { by: "goal" }, paths);
    return work().finally(() => this.close(id));
  }

  /** Changes the files, between two checkpoints. The caller holds the checkout's lock. */
  async apply(store: FileStore, changes: readonly FileChange[], owner: Owner): Promise<Applied> {
    const id = randomUUID();
    await this.#open(
      id,
      owner,
      changes.map(({ path }) => path),
    );
    try {
      return await applyChanges(store, this.root, changes);
    } finally {
      this.close(id);
      await this.settled();
    }
  }

  /** Resolves when the checkpoints that are due have been taken. */
  settled(): Promise<unknown> {
    return this.#inTurn(async () => {});
  }

  /** Records the files as they are now, if they have changed. Never throws: a failure is logged and told instead. */
  checkpoint(): Promise<Checkpoint | undefined> {
    // One that has yet to begin will see whatever this one would.
    this.#queued ??= this.#inTurn(async () => {
      this.#queued = undefined;
      try {
        return await this.#take();
      } catch (error) {
        this.#watch?.invalidate();
        if (error instanceof TooLarge) this.#off = `Files are not recorded in ${this.root}, since ${error.message}.`;
        return this.#miss(this.#off ?? `A checkpoint failed: ${clip(messageOf(error), LIMITS.causeChars)}`);
      }
    });
    return this.#queued;
  }

  /** What is left out of the record although it is not ignored, as far as it has changed after `since`. */
  async unrecorded(since = 0): Promise<string[]> {
    this.#unrecorded ??= (await this.scanner.scan(await this.exclusions())).unrecorded;
    return select(
      this.#unrecorded,
      async (path) => isUnnamable(path) || ((await statsAt(this.root, path))?.mtimeMs ?? 0) > since,
    );
  }

  /** What a rule hides now and did not at the start. */
  async newlyIgnored(): Promise<string[]> {
    const { skip = new Set() } = await this.exclusions();
    return (await this.scanner.ignored()).filter((path) => !isListed(skip, path));
  }

  /** The files that a checkpoint would hold now and those that it would not, or why there can be none. */
  listFiles(): Promise<{ tree: string; recorded: string[]; unrecorded: string[]; unignored: string[] } | string> {
    return this.#inTurn(async () => {
      if (this.#off) return this.#off;
      const ignored = await this.ignoredFolder();
      if (ignored) return `Files are not recorded in ${ignored}, since Git ignores it.`;
      const { scanner } = this;
      const { tree, unrecorded } = await scanner.scan(await this.exclusions());
      const recorded = nulSeparated(await scanner.store.git(["ls-tree", "-r", "-z", "--name-only", tree]));
      return { tree, recorded, unignored: unrecorded, unrecorded: [...unrecorded, ...(await scanner.ignored())] };
    }).catch((error: unknown) => `There can be none here: ${messageOf(error)}.`);
  }

  /** What no scan of this checkout may take. */
  async exclusions(): Promise<Pick<ScanOptions, "skip" | "never">> {
    const inside = this.#options.ownFiles.map(realPath).filter((path) => isInside(this.root, path));
    const never = new Set(inside.flatMap((path) => [gitPath(this.root, path), `${gitPath(this.root, path)}/`]));
    const file = this.#ignoredFile(this.#options.log.state.checkpoints[0]?.tree);
    if (this.#ignoredAtStart?.file !== file)
      this.#ignoredAtStart = { file, paths: new Set(nulSeparated(await readFile(file, "utf8").catch(() => ""))) };
    return { never, skip: this.#ignoredAtStart.paths };
  }

  /** The working folder, if Git ignores it. The record then holds everything but the work. */
  async ignoredFolder(): Promise<string | undefined> {
    const folder = gitPath(this.root, realPath(this.#options.cwd));
    const answer = folder && (await runGit(this.root, ["check-ignore", "-q", `./${folder}`], { accept: [1, 128] }));
    return answer && answer.status === 0 ? `${folder}/` : undefined;
  }

  async #open(id: string, owner: Owner, paths: readonly string[] | undefined): Promise<void> {
    await this.settled();
    const mustScan = (await this.#watch?.mayHaveChanged()) ?? true;
    const since = mustScan && (await this.checkpoint()) ? undefined : Date.now();
    if (!this.#off) this.spans.set(id, { ...owner, since, paths: paths && new Set(paths) });
  }

  #miss(reason: string): undefined {
    const { log, warn, isEnabled } = this.#options;
    const decision = log.dispatch({ type: "missCheckpoint", reason, isOff: !!this.#off });
    const isNews = !(decision instanceof Refusal) && decision.length > 0;
    if (isNews && isEnabled) warn(`Weft: ${reason} The work goes on${this.#off ? ", without diff and undo" : ""}.`);
  }

  #ignoredFile(startTree: string | undefined): string {
    return join(this.scanner.store.folder, `ignored-at-${startTree}`);
  }

  async #take(): Promise<Checkpoint | undefined> {
    const { log, warn } = this.#options;
    if (this.#off) return this.#miss(this.#off);
    if (log.readOnly) return undefined;
    const repaired = await repairCheckout(this.root, this.checkout);
    if (repaired) warn(repaired);
    const { goal, checkpoints, record } = log.state;
    const { scanner } = this;
    const latest = checkpoints.at(-1);
    const watch = this.#watch;
    const ended = [...this.spans].flatMap(([id, { until }]) => (until === undefined ? [] : [id]));
    const newIn = await watch?.reset();
    const [scan, position] = await Promise.all([
      scanner.scan({ ...(await this.exclusions()), afresh: !latest, newIn }),
      repositoryRoot(this.root) ? positionOf(this.root) : {},
    ]);
    await scanner.store.touch();
    // If the goal has been at work unrecorded, these are not the files that it began with.
    const by = record.hasGaps || (goal && goal.status === "active" && goal.revision > 0) ? "user" : "start";
    const fresh = latest ? await this.#changesSince(latest, scan) : await this.#first(scan, by);
    const command = {
      goalId: goal?.id,
      after: latest?.tree,
      checkpoints: fresh.map((one) => ({ ...one, ...position })),
    };
    log.dispatch({ type: "addCheckpoints", ...command });
    this.#unrecorded = scan.unrecorded;
    for (const id of ended) this.spans.delete(id);
    if (watch) await this.#extend(watch, scan, newIn);
    const taken = log.state.checkpoints.at(-1);
    // A new goal may have begun meanwhile.
    return taken?.tree === scan.tree ? taken : void watch?.invalidate();
  }

  /** Has the watch cover the folders that may have come since it last looked. */
  async #extend(watch: ChangeWatch, { tree }: Scan, renamed: readonly string[] | undefined): Promise<void> {
    const { scanner } = this;
    const mayLackFolders = watch.isWatching && (!renamed || (await watch.hasUnwatchedFolder(renamed)));
    if (!watch.isNew && !mayLackFolders) return;
    await watch.add(["", ...nulSeparated(await scanner.store.git(["ls-tree", "-r", "-d", "-z", "--name-only", tree]))]);
    if (watch.isWatching) await watch.addEmpty(await scanner.emptyFolders());
  }

  async #first({ tree }: Scan, by: "start" | "user"): Promise<NewCheckpoint[]> {
    const { scanner } = this;
    const file = this.#ignoredFile(tree);
    const ignored = await scanner.ignored();
    await writeFile(file, ignored.join("\0"));
    this.#ignoredAtStart = { file, paths: new Set(ignored) };
    return [{ tree, by, ...total([]), store: scanner.store.name }];
  }

  async #changesSince(latest: Checkpoint, { tree }: Scan): Promise<NewCheckpoint[]> {
    const { store } = this.scanner;
    const changes = await store.changes(latest.tree, tree).catch(async (error: unknown) => {
      if (await store.has(latest.tree)) throw error;
      this.#miss(`Checkpoints up to ${latest.number} are lost, since ${store.folder} was deleted.`);
    });
    if (!changes) return [{ tree, by: "user", ...total([]) }];
    const groups = await attribute(this.root, changes, [...this.spans.values()], {
      paths: new Set([...(this.#ignoredAtStart?.paths ?? []), ...(this.#unrecorded ?? [])]),
      since: this.#options.log.state.checkpoints[0]?.at ?? 0,
    });
    const fresh: NewCheckpoint[] = [];
    for (const [index, group] of groups.entries()) {
      const entries = group.changes.map(({ path, after }) => ({ path, entry: after }));
      const next =
        index === groups.length - 1 ? tree : await store.withEntries(fresh.at(-1)?.tree ?? latest.tree, entries);
      fresh.push({ tree: next, ...group.owner, ...total(group.changes) });
    }
    return fresh;
  }
}
