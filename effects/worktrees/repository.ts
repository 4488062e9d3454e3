// A worktree is a repository of its own that borrows the user's objects. Nothing done in it can reach their refs.
import { existsSync } from "node:fs";
import { appendFile, cp, mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { git, gitPaths, nulSeparated, runGit } from "../files/git.ts";
import { removeAll } from "../files/paths.ts";
import type { FileStore } from "../files/store.ts";

/** Where HEAD is. */
export interface Position {
  commit: string;
  branch?: string;
}

/** They say where or how the user's repository is kept, or would have a child's commands write into it. */
const NOT_COPIED =
  /^(core\.(worktree|bare|repositoryformatversion|fsmonitor|splitindex)|extensions\.(worktreeconfig|refstorage|objectformat|relativeworktrees)|include\.|includeif\.|lfs\.storage|maintenance\.)/;

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

/** Each setting as `scope NUL key NEWLINE value`. */
async function settingsAt(root: string): Promise<string[]> {
  const listing = await git(root, ["config", "--list", "--show-scope", "-z"]);
  return listing.match(/[^\0]+\0[^\0]*(?=\0)/g) ?? [];
}

/** The repository's own settings, and those of the user's that apply only because of where it is. */
async function copyConfig(checkout: string, path: string): Promise<void> {
  const [theirs, own] = await Promise.all([settingsAt(checkout), settingsAt(path)]);
  const lines = theirs.flatMap((setting) => {
    const [, key = "", written = "true"] = /\0([^\n]*)(?:\n(.*))?/s.exec(setting) ?? [];
    if (own.includes(setting) || NOT_COPIED.test(key) || setting.startsWith("command\0")) return [];
    const isRelative = /^remote\..*\.(push)?url$/.test(key) && existsSync(resolve(checkout, written));
    const [, section, subsection, name] = /^([^.]+)\.(?:(.*)\.)?([^.]+)$/s.exec(key) ?? [];
    const value = isRelative ? resolve(checkout, written) : written;
    return [`[${section}${subsection === undefined ? "" : ` ${quoted(subsection)}`}]\n\t${name} = ${quoted(value)}\n`];
  });
  await appendFile(join(path, ".git", "config"), lines.join(""));
}

/** Points the worktree at the objects of the checkout, wherever that is now. Git LFS finds its files the same way. */
export async function borrowObjects(checkout: string, path: string): Promise<void> {
  const [objects] = await gitPaths(checkout, "objects");
  await writeFile(join(path, ".git", "objects", "info", "alternates"), `${objects}\n`);
}

const packFolder = (store: FileStore, commit: string): string => join(store.folder, "commits", commit);

/** Saves the child's own commits in the store, so that they outlive its folder. */
export async function saveCommits(store: FileStore, path: string, commit: string, base: string): Promise<void> {
  const folder = packFolder(store, commit);
  if (commit === base || existsSync(folder)) return;
  const draft = join(path, ".git", "weft-pack");
  await mkdir(draft, { recursive: true });
  await git(path, ["pack-objects", "--quiet", "--revs", "--local", join(draft, "pack")], {
    input: `${commit}\n^${base}\n`,
  });
  await cp(draft, `${folder}.draft`, { recursive: true });
  await rename(`${folder}.draft`, folder);
  await removeAll(draft);
}

export const hasCommit = async (root: string, commit: string): Promise<boolean> =>
  (await runGit(root, ["cat-file", "-e", `${commit}^{commit}`], { accept: [1, 128] })).status === 0;

/** The commits that the worktree's refs began at. */
export const originalRefs = (path: string): Promise<string> => readFile(join(path, ".git", "weft-refs"), "utf8");

/**
 * Makes `path` a repository with copies of the checkout's refs and configuration, and nothing staged. Its HEAD is at
 * the first of `positions` whose commit can be had. It writes no working file. Returns the paths of the submodules.
 */
export async function createRepository(
  checkout: string,
  path: string,
  store: FileStore,
  positions: readonly Position[],
): Promise<string[]> {
  const own = (...parts: string[]): string => join(path, ".git", ...parts);
  const copied = ["index", "info/exclude", "info/attributes", "info/sparse-checkout", "shallow"];
  const [format, refs, [config = "", ...sources]] = await Promise.all([
    git(checkout, ["rev-parse", "--show-object-format"]),
    git(checkout, ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"]),
    gitPaths(checkout, "config", ...copied),
  ]);
  const env = { GIT_DEFAULT_REF_FORMAT: "files" };
  await git(path, ["init", "--quiet", "--template=", `--object-format=${format.trim()}`], { env });
  const copy = async (from: string | undefined, to: string): Promise<unknown> =>
    from && existsSync(from) && cp(from, to, { recursive: true, dereference: true }).catch(() => {});
  // A split index keeps most of its entries in these.
  const indexFolder = dirname(sources[0] ?? "");
  const shared = (await readdir(indexFolder)).filter((name) => name.startsWith("sharedindex."));
  await Promise.all([
    ...copied.map((name, index) => copy(sources[index], own(name))),
    ...shared.map((name) => copy(join(indexFolder, name), own(name))),
    ...positions.map(({ commit }) => copy(packFolder(store, commit), own("objects", "pack"))),
    copy(join(dirname(config), "hooks"), own("hooks")),
    ...["packed-refs", "weft-refs"].map((name) => writeFile(own(name), refs)),
    borrowObjects(checkout, path),
    copyConfig(checkout, path),
  ]);
  // The user's hooks are for the child's commands, not for these.
  const quietly = (...args: string[]): Promise<string> => git(path, ["-c", `core.hooksPath=${own("none")}`, ...args]);
  for (const { commit, branch } of positions) {
    if (!(await hasCommit(path, commit))) continue;
    await writeFile(own("HEAD"), branch ? `ref: refs/heads/${branch}\n` : `${commit}\n`);
    await quietly("update-ref", "HEAD", commit);
    await quietly("reset", "--quiet", "--no-refresh", "--no-recurse-submodules");
    const hasSubmodules = existsSync(join(checkout, ".gitmodules"));
    const entries = hasSubmodules ? nulSeparated(await quietly("ls-files", "-z", "--stage")) : [];
    const submodules = entries.flatMap((entry) => /^160000 [^\t]*\t(.*)/s.exec(entry)?.[1] ?? []);
    for (const submodule of submodules) await mkdir(join(path, submodule), { recursive: true });
    return submodules.map((submodule) => `${submodule}/`);
  }
  throw new Error(`${checkout} has no commit yet, so it cannot have worktrees.`);
}
