import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { link, mkdir, readdir, rename, utimes, writeFile } from "node:fs/promises";
import { devNull } from "node:os";
import { basename, join } from "node:path";
import { inBatches } from "../os/batches.ts";
import { digest, weftPath } from "../os/paths.ts";
import { type GitOptions, git, gitPaths, runGit } from "./git.ts";
import { inTemporaryFolder, removeAll } from "./paths.ts";

/** A file in a tree. */
export interface Entry {
  mode: string;
  oid: string;
}

/** What is to be at a path. */
export interface Placed {
  path: string;
  entry: Entry | undefined;
}

export interface FileChange {
  path: string;
  before?: Entry;
  after?: Entry;
  /** Lines. A binary file has none. */
  added: number;
  removed: number;
}

/** It outranks every `.gitattributes`, so that bytes are stored, compared and merged as they are. */
export const PLAIN_BYTES = "* -text -filter -ident -working-tree-encoding !eol !diff !merge !conflict-marker-size\n";

/** None of the user's configuration applies in a store. */
const ISOLATED = {
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_CONFIG_COUNT: undefined,
  GIT_CONFIG_PARAMETERS: undefined,
  GIT_ALTERNATE_OBJECT_DIRECTORIES: undefined,
  GIT_DEFAULT_HASH: "sha1",
  GIT_DEFAULT_REF_FORMAT: "files",
  GIT_LITERAL_PATHSPECS: "1",
  LC_ALL: "C",
};

const CONFIG = `[core]
	quotePath = false
	looseCompression = 1
	protectNTFS = ${process.platform === "win32"}
[checkout]
	workers = 0
[gc]
	auto = 0
[repack]
	updateServerInfo = false
[user]
	name = Weft
	email = weft@localhost
`;

/** Each loose object and each ref takes a block of the disk. */
const TREES_PER_PACK = 100;

export const storeNameOf = (root: string): string =>
  `${basename(root)
    .replace(/[^\w.-]/g, "_")
    .slice(0, 40)}-${digest(root).slice(0, 12)}`;

const ABSENT = /^0+$/;
const entryOf = (mode = "", oid = ""): Entry | undefined => (ABSENT.test(mode) ? undefined : { mode, oid });

/** A private bare Git repository that holds a checkout's files byte for byte. It depends on nothing of the user's. */
export class FileStore {
  readonly name: string;
  readonly folder: string;
  #keptTrees = 0;

  constructor(name: string) {
    this.name = name;
    this.folder = weftPath("stores", basename(name));
  }

  get exists(): boolean {
    return existsSync(join(this.folder, "HEAD"));
  }

  /** It is built beside its place and moved there, since two sessions may both be the first. */
  async create(): Promise<void> {
    const draft = `${this.folder}.${randomUUID()}`;
    await mkdir(join(draft, "info"), { recursive: true, mode: 0o700 });
    try {
      await git(draft, ["init", "--quiet", "--bare", "--template="], { env: ISOLATED });
      await writeFile(join(draft, "config"), CONFIG, { flag: "a" });
      await writeFile(join(draft, "info", "attributes"), PLAIN_BYTES);
      for (const folder of ["indexes", "refs/trees"]) await mkdir(join(draft, folder), { recursive: true });
      if (!this.exists) await removeAll(this.folder);
      await rename(draft, this.folder);
    } catch (error) {
      await removeAll(draft);
      if (!this.exists) throw error;
    }
  }

  /**
   * Hard-links a repository's objects, which spares compressing every file again and survives its `git gc`.
   * Returns whether that was possible.
   */
  async linkObjectsOf(root: string): Promise<boolean> {
    const [objects = ""] = await gitPaths(root, "objects");
    if ((await git(root, ["rev-parse", "--show-object-format"])).trim() !== "sha1") return false;
    // A pack is of use once its index is there, so that comes last.
    const wanted = [/^[0-9a-f]{38}$|^pack-.*\.pack$/, /^pack-.*\.idx$/];
    try {
      for (const folder of (await readdir(objects)).filter((name) => /^([0-9a-f]{2}|pack)$/.test(name))) {
        const names = await readdir(join(objects, folder));
        await mkdir(join(this.folder, "objects", folder), { recursive: true });
        for (const pattern of wanted) {
          await inBatches(
            names.filter((name) => pattern.test(name)),
            (name) => link(join(objects, folder, name), join(this.folder, "objects", folder, name)),
          );
        }
      }
      return true;
    } catch {
      // Another file system, or another session is doing the same.
      return false;
    }
  }

  run(
    args: readonly string[],
    options: GitOptions & { workTree?: string; index?: string } = {},
  ): ReturnType<typeof runGit> {
    const { workTree, index } = options;
    const env = { ...ISOLATED, GIT_DIR: this.folder, GIT_WORK_TREE: workTree, GIT_INDEX_FILE: index, ...options.env };
    if (!this.exists) return Promise.reject(new Error(`Weft's store of the files, ${this.folder}, has been deleted.`));
    return runGit(workTree ?? this.folder, args, { ...options, env });
  }

  async git(...command: Parameters<FileStore["run"]>): Promise<string> {
    return (await this.run(...command)).output.toString();
  }

  async has(tree: string): Promise<boolean> {
    return this.exists && (await this.run(["cat-file", "-e", tree], { accept: [1, 128] })).status === 0;
  }

  /** Gives the tree a ref, so that packing and garbage collection keep it. */
  async keep(tree: string): Promise<void> {
    const draft = join(this.folder, `ref-${randomUUID()}`);
    await mkdir(join(this.folder, "refs", "trees"), { recursive: true });
    await writeFile(draft, `${tree}\n`);
    await rename(draft, join(this.folder, "refs", "trees", tree));
    if (++this.#keptTrees % TREES_PER_PACK === 0) void this.#pack();
  }

  /** Tells `/weft prune` that the store is in use. */
  async touch(): Promise<void> {
    const now = new Date();
    await utimes(join(this.folder, "HEAD"), now, now);
  }

  async changes(from: string, to: string): Promise<FileChange[]> {
    if (from === to) return [];
    const fields = (await this.git(["diff-tree", "-r", "-z", "--raw", "--numstat", "--no-renames", from, to])).split(
      "\0",
    );
    // Two fields for each file, then one with its line counts.
    const count = (fields.length - 1) / 3;
    return inBatches(Array.from({ length: count }), (_none, index) => {
      const [oldMode, newMode, oldOid, newOid] = fields[2 * index]?.slice(1).split(" ") ?? [];
      const [added = 0, removed = 0] = fields[2 * count + index]?.split("\t", 2).map((text) => Number(text) || 0) ?? [];
      const path = fields[2 * index + 1] ?? "";
      return { path, before: entryOf(oldMode, oldOid), after: entryOf(newMode, newOid), added, removed };
    });
  }

  /** For each of `trees` but the last, what is placed differently in the next. It takes one call of Git for all. */
  async steps(trees: readonly string[]): Promise<Placed[][]> {
    const input = trees.slice(1).map((tree, index) => `${trees[index]} ${tree}\n`);
    const output = await this.git(["diff-tree", "--stdin", "-r", "-z", "--raw", "--no-renames"], {
      input: input.join(""),
    });
    const steps: Placed[][] = [];
    // Git repeats each line that it was given, and then lists that pair's files.
    for (const [, mode, oid, path] of output.matchAll(/\w+ \w+\n|:\d+ (\d+) \w+ (\w+) \w\0([^\0]*)\0/gy)) {
      if (path === undefined) steps.push([]);
      else steps.at(-1)?.push({ path, entry: entryOf(mode, oid) });
    }
    if (steps.length < input.length) throw new Error(`A checkpoint is missing from ${this.folder}.`);
    return steps;
  }

  /** What `git apply` takes. Without `binary`, a binary file is only named. */
  async patch(
    from: string,
    to: string,
    options: { binary?: boolean; maxBytes?: number; paths?: readonly string[]; renames?: boolean },
  ): Promise<Buffer> {
    const renames = options.renames === false ? "--no-renames" : "--find-renames";
    const args = ["diff-tree", "--patch", renames, ...(options.binary ? ["--binary"] : []), from, to];
    return (await this.run([...args, "--", ...(options.paths ?? [])], { maxBytes: options.maxBytes })).output;
  }

  /** `tree` with these paths set to these entries, or removed. */
  withEntries(tree: string, entries: readonly Placed[]): Promise<string> {
    if (entries.length === 0) return Promise.resolve(tree);
    const removalsFirst = entries.toSorted((a, b) => Number(!!a.entry) - Number(!!b.entry));
    const records = removalsFirst.map(
      ({ path, entry }) => `${entry?.mode ?? 0} ${entry?.oid ?? "0".repeat(40)}\t${path}`,
    );
    return this.#edit(tree, (index) => this.git(["update-index", "-z", "--index-info"], { index, records }));
  }

  /** `tree` with these paths as they are in `folder`, or removed if they are not there. */
  withFiles(tree: string | undefined, folder: string, records: readonly string[]): Promise<string> {
    const args = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
    return this.#edit(tree, (index) => this.git(args, { index, workTree: folder, records }));
  }

  async #edit(tree: string | undefined, change: (index: string) => Promise<unknown>): Promise<string> {
    const edited = await inTemporaryFolder(async (folder) => {
      const index = join(folder, "index");
      await this.git(["read-tree", tree ?? "--empty"], { index });
      await change(index);
      return (await this.git(["write-tree"], { index })).trim();
    });
    await this.keep(edited);
    return edited;
  }

  /** A failure costs only disk space, and the next time makes up for it. */
  async #pack(): Promise<void> {
    for (const command of [
      ["repack", "-d", "--quiet", "--threads=1"],
      ["pack-refs", "--all"],
    ])
      await this.run(command).catch(() => {});
  }
}
