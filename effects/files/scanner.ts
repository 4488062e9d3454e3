import { constants, existsSync } from "node:fs";
import { access, copyFile, readdir, rm, utimes, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { LIMITS } from "../../reducers/limits.ts";
import { inBatches, serial } from "../os/batches.ts";
import { digest, realPath } from "../os/paths.ts";
import { environmentOf, isDependency, isSecret, STAGING } from "./exclusions.ts";
import { type GitOptions, nulSeparated } from "./git.ts";
import { isListed, isUnnamable, statsAt } from "./paths.ts";
import { RepositoryView } from "./repository-view.ts";
import type { FileStore } from "./store.ts";

export interface ScanOptions {
  /** Files and folders to leave out unless they are tracked. */
  skip?: ReadonlySet<string>;
  /** Files to leave out even then. */
  never?: ReadonlySet<string>;
  /** A thread's new files are work, whatever their size or name. */
  isWork?: boolean;
  /** Files to take although they are ignored. */
  force?: readonly string[];
  /** Forget what was recorded before and would not be now. */
  afresh?: boolean;
  /** The only files and folders that can be or hold new files since the last scan, if that is known. */
  newIn?: readonly string[];
  /** Take any number of tracked files. */
  anyCount?: boolean;
}

export interface Scan {
  tree: string;
  /** What is neither ignored nor recorded. */
  unrecorded: string[];
  /** Nested repositories and submodules with something in them. They are among the unrecorded. */
  repositories: string[];
}

/** The folder is past a stated limit. */
export class TooLarge extends Error {}

/** From this many new files on, it pays to link the user's objects, or else to write one pack. */
const MANY_FILES = 2000;
const MAX_LEFT_OVER = 100;

/** Reads one folder into a store. Its lasting index means that only changed files are read again. */
export class Scanner {
  readonly store: FileStore;
  readonly root: string;
  readonly index: string;
  readonly #repository: RepositoryView;
  readonly #inTurn = serial();
  readonly #environments = new Set<string>();
  #rules: string | undefined;
  /** What the index holds, if that is known. */
  #tree: string | undefined;
  /** What the last scan found and did not take, if that was little and the rules have not changed. */
  #leftOver: string[] | undefined;

  /** No two living scanners may share an `owner` and a root. */
  constructor(store: FileStore, root: string, owner: string) {
    this.store = store;
    this.root = root;
    this.index = join(store.folder, "indexes", `${digest(root)}-${owner}`);
    this.#repository = new RepositoryView(root);
  }

  scan(options: ScanOptions = {}): Promise<Scan> {
    return this.#inTurn(() =>
      // A file that changes while Git reads it fails the first try.
      this.#scan(options).catch((error: unknown) => {
        this.#repository.forget();
        this.#tree = undefined;
        this.#leftOver = undefined;
        if (error instanceof TooLarge) throw error;
        return this.#scan(options);
      }),
    );
  }

  /** What ignore rules hide: each file or folder that a rule names. */
  async ignored(): Promise<string[]> {
    const status = await this.#git(["status", "--porcelain", "-z", "--ignored=matching", "-unormal", "--no-renames"]);
    return [...status.matchAll(/(?:^|\0)!! ([^\0]+)/g)].flatMap(([, path = ""]) =>
      path === `${STAGING}/` ? [] : [path],
    );
  }

  /** The outermost folders that are not ignored and hold no recorded file. */
  async emptyFolders(): Promise<string[]> {
    const others = await this.#list(["ls-files", "-z", "--others", "--directory", "--exclude-standard"]);
    return others.filter((path) => path.endsWith("/"));
  }

  /** The unrecorded files and folders that the rules in `file` name. */
  async matching(file: string): Promise<string[]> {
    const args = ["ls-files", "-z", "--others", "--ignored", `--exclude-from=${file}`];
    const [collapsed, all] = await Promise.all([this.#list([...args, "--directory"]), this.#list(args)]);
    const folders = new Set(collapsed.filter((path) => path.endsWith("/")));
    return [...new Set([...folders, ...all])].filter((path) => !isListed(folders, path.replace(/\/$/, "")));
  }

  /** Writes a tree into the folder, which must be empty. */
  async checkOut(tree: string): Promise<void> {
    await this.adopt(tree);
    await this.#git(["checkout-index", "--all", "--index"]);
  }

  /** Takes the files of a tree as recorded, so that they stay so even if they are ignored. */
  async adopt(tree: string): Promise<void> {
    await this.#prepare();
    await this.#git(["read-tree", tree]);
    this.#tree = tree;
  }

  async dispose(): Promise<void> {
    for (const suffix of ["", ".ignore"]) await rm(this.index + suffix, { force: true });
  }

  #git(args: readonly string[], options?: GitOptions): Promise<string> {
    const place = { workTree: this.root, index: this.index };
    return this.store.git(["-c", `core.excludesFile=${this.index}.ignore`, ...args], { ...options, ...place });
  }

  async #list(args: readonly string[]): Promise<string[]> {
    return nulSeparated(await this.#git(args));
  }

  /** Returns whether the index is new to this scanner's owner. */
  async #prepare(): Promise<boolean> {
    if (!this.store.exists) await this.store.create();
    const isNew = !existsSync(this.index);
    const rules = await this.#repository.ignoreRules();
    // A killed Pi may have left it.
    if (this.#tree === undefined) await rm(`${this.index}.lock`, { force: true });
    if (isNew || rules !== this.#rules) {
      await writeFile(`${this.index}.ignore`, rules);
      this.#leftOver = undefined;
    }
    this.#rules = rules;
    if (!isNew) return false;
    this.#tree = undefined;
    this.#repository.forget();
    await this.#copyLatestIndex();
    return true;
  }

  /** Another session's index knows most files already. */
  async #copyLatestIndex(): Promise<void> {
    const folder = dirname(this.index);
    const names = (await readdir(folder)).filter((name) => name.startsWith(digest(this.root)) && !name.includes("."));
    const found = await inBatches(names, async (name) => ({ name, at: (await statsAt(folder, name))?.mtimeMs ?? 0 }));
    const [latest] = found.sort((a, b) => b.at - a.at);
    if (!latest) return;
    await copyFile(join(folder, latest.name), this.index);
    // Git rereads files as new as its index. A newer copy would hide an edit made in the same second.
    const seconds = Math.floor(latest.at / 1000);
    await utimes(this.index, seconds, seconds);
  }

  async #scan(options: ScanOptions): Promise<Scan> {
    const afresh = (await this.#prepare()) || options.afresh;
    const isFirst = !existsSync(this.index);
    const [tracked, differing, others] = await Promise.all([
      this.#repository.tracked(),
      this.#list(["diff-files", "-z", "--name-only"]),
      this.#others(afresh ? undefined : options.newIn),
    ]);
    if (!options.anyCount && Math.max(tracked.all.size, others.length) > LIMITS.recordedFiles)
      throw new TooLarge(`it holds more than ${LIMITS.recordedFiles.toLocaleString("en")} files`);
    const nowIgnored = afresh && !isFirst ? await this.#nowIgnored(tracked.all) : [];
    const forced = new Set(options.force);
    for (const path of others) {
      const environment = environmentOf(path);
      if (environment) this.#environments.add(environment);
    }

    const plan = { add: [] as string[], remove: nowIgnored, unrecorded: new Set<string>(), untrackedBytes: 0 };
    const consider = async (path: string, isKnown: boolean): Promise<unknown> => {
      const isWanted = tracked.all.has(path) || forced.has(path);
      const environment = environmentIn(this.#environments, path);
      if (options.never && isListed(options.never, path)) return undefined;
      if (path.endsWith("/") || isUnnamable(path)) return plan.unrecorded.add(path);
      if (!isWanted && !isKnown) {
        if (isDependency(path) || (options.skip && isListed(options.skip, path))) return undefined;
        if (environment || (!options.isWork && isSecret(path))) return plan.unrecorded.add(environment ?? path);
      }
      const stats = await this.#fileAt(path);
      if (!stats) return plan.remove.push(path);
      // One that has outgrown the limit keeps its last recorded content, so that it does not look deleted.
      if (!isWanted && !options.isWork && stats.size > LIMITS.recordedFileBytes) return plan.unrecorded.add(path);
      if (!isWanted) plan.untrackedBytes += stats.size;
      return plan.add.push(path);
    };
    // A new file that is tracked needs no look of its own, which matters at the first scan.
    const isPlain = (path: string): boolean => tracked.all.has(path) && !options.never?.has(path) && !isUnnamable(path);
    await inBatches(others, (path) => (isPlain(path) ? plan.add.push(path) : consider(path, false)));
    await inBatches(differing, (path) => consider(path, true));
    await inBatches([...tracked.hidden, ...forced], (path) => consider(path, false));
    if (!options.isWork && plan.untrackedBytes > LIMITS.untrackedBytes)
      throw new TooLarge("it holds more than 1 GB that is neither tracked nor ignored");

    if (plan.remove.length > 0)
      await this.#git(["update-index", "--force-remove", "-z", "--stdin"], { records: plan.remove });
    const unreadable = await this.#add(plan.add, isFirst && tracked.all.size > MANY_FILES);
    if (this.#tree === undefined || plan.remove.length + plan.add.length > 0) {
      const tree = (await this.#git(["write-tree"])).trim();
      if (tree !== this.#tree) await this.store.keep(tree);
      this.#tree = tree;
    }
    const taken = new Set(others.length > MANY_FILES || unreadable.length > 0 ? [] : plan.add);
    const leftOver = others.filter((path) => !taken.has(path));
    this.#leftOver = leftOver.length <= MAX_LEFT_OVER ? leftOver : undefined;
    const repositories = others.filter((path) => path.endsWith("/") && !isDependency(path) && !options.skip?.has(path));
    return { tree: this.#tree, unrecorded: [...plan.unrecorded, ...unreadable], repositories };
  }

  /** What is neither in the index nor ignored. Walking every folder for it is the slowest part of a scan. */
  async #others(newIn: readonly string[] | undefined): Promise<string[]> {
    const places = newIn && this.#leftOver && [...newIn, ...this.#leftOver];
    return places?.length === 0
      ? []
      : this.#list(["ls-files", "-z", "--others", "--exclude-standard", "--", ...(places ?? [])]);
  }

  /** The recorded files that are no longer wanted. */
  async #nowIgnored(tracked: ReadonlySet<string>): Promise<string[]> {
    const ignored = await this.#list(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]);
    return ignored.filter((path) => !tracked.has(path));
  }

  /** The file or link at a path, unless it is something else or is reached through a link. */
  async #fileAt(path: string): Promise<{ size: number } | undefined> {
    const stats = await statsAt(this.root, path);
    const folder = dirname(join(this.root, path));
    return (stats?.isFile() || stats?.isSymbolicLink()) && realPath(folder) === folder ? stats : undefined;
  }

  /** Returns the files that could not be read. */
  async #add(paths: readonly string[], mayLink: boolean): Promise<string[]> {
    if (paths.length === 0) return [];
    const isLinked = mayLink && existsSync(join(this.root, ".git")) && (await this.store.linkObjectsOf(this.root));
    const onePack =
      paths.length > MANY_FILES && !isLinked ? ["-c", "core.bigFileThreshold=1", "-c", "pack.compression=1"] : [];
    const add = (records: readonly string[]): Promise<string> =>
      this.#git([...onePack, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { records });
    try {
      await add(paths);
      return [];
    } catch (error) {
      const isDenied = (path: string): Promise<boolean> =>
        access(join(this.root, path), constants.R_OK).then(
          () => false,
          ({ code }) => code === "EACCES",
        );
      const denied = await inBatches(paths, isDenied);
      if (!denied.includes(true)) throw error;
      await add(paths.filter((_path, index) => !denied[index]));
      return paths.filter((_path, index) => denied[index]);
    }
  }
}

const environmentIn = (environments: ReadonlySet<string>, path: string): string | undefined =>
  [...environments].find((folder) => path.startsWith(folder));
