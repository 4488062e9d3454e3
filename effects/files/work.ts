import { existsSync, lstatSync, readFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { realPath } from "../os/paths.ts";
import { git, nulSeparated } from "./git.ts";
import { changedFiles, commitTree, withSnapshot } from "./snapshot.ts";

/** What `threads.worktreeSetup` has done in a worktree. */
export interface SetupRecord {
  /** The untracked files before its first try. */
  before: string[];
  /** The files that it made, as `git ls-files --stage` lists them. Absent until it has succeeded. */
  made?: string[];
}

export const setupFile = (worktree: string): string => `${worktree}.setup`;

export const readSetup = (worktree: string): SetupRecord | undefined =>
  existsSync(setupFile(worktree)) ? (JSON.parse(readFileSync(setupFile(worktree), "utf8")) as SetupRecord) : undefined;

/** The path in a line of `ls-files --stage` or `ls-tree`. */
export const pathIn = (line: string): string => line.slice(line.indexOf("\t") + 1);

/** Whether the file is there itself, and not a folder or reached through a link. */
function isOwnFile(root: string, file: string): boolean {
  const path = join(root, file);
  return existsSync(path) && !lstatSync(path).isDirectory() && realPath(dirname(path)) === dirname(path);
}

/** The child's work in a worktree, as a commit on top of `base`. */
export function workSnapshot(path: string, base: string): Promise<string> {
  return withSnapshot(path, async (tree, inIndex) => {
    const update = (how: string, paths: string[]): Promise<string> =>
      git(path, ["update-index", how, "-z", "--stdin"], { ...inIndex, paths });
    // A file that the child has only untracked is not deleted, and the user's copy must not be either.
    const deleted = await changedFiles(path, base, tree, "--diff-filter=D");
    await update(
      "--add",
      deleted.filter((file) => isOwnFile(path, file)),
    );
    const made = new Set(readSetup(path)?.made);
    if (made.size > 0) {
      const added = new Set(await changedFiles(path, base, tree, "--diff-filter=A"));
      const untouched = nulSeparated(await git(path, ["ls-files", "-z", "--stage"], inIndex)).filter((line) =>
        made.has(line),
      );
      await update(
        "--force-remove",
        untouched.map(pathIn).filter((file) => added.has(file)),
      );
    }
    return commitTree(path, (await git(path, ["write-tree"], inIndex)).trim(), base);
  });
}

/** Submodules and nested repositories that hold work of their own. A snapshot has their commit ids, and not their files. */
export async function nestedWork(
  root: string,
  base: string,
  head: string,
  repository: string = root,
): Promise<string[]> {
  const links = nulSeparated(await git(repository, ["ls-tree", "-r", "-z", head])).filter((line) =>
    line.startsWith("160000 "),
  );
  const moved = links.length > 0 ? await changedFiles(repository, base, head) : [];
  const found: string[] = [];
  for (const path of links.map(pathIn)) {
    const names = await readdir(join(root, path)).catch((): string[] => []);
    const isDirty = names.includes(".git")
      ? (await git(join(root, path), ["status", "--porcelain"])) !== ""
      : names.length > 0;
    if (isDirty || moved.includes(path)) found.push(path);
  }
  return found;
}

/** Everything in a worktree that `base` lacks. */
export const differences = async (path: string, base: string, head: string): Promise<string[]> => [
  ...new Set([...(await changedFiles(path, base, head)), ...(await nestedWork(path, base, head))]),
];

/** The user's uncommitted changes in `base` that fell out of the worktree because the child switched to another commit. */
export async function droppedWork(path: string, base: string, head: string): Promise<string[]> {
  const shared = (await git(path, ["merge-base", base, "HEAD"], { accept: [1] })).trim();
  if (shared === base) return [];
  const kept = new Set(await changedFiles(path, `${base}^`, head));
  return (await changedFiles(path, `${base}^`, base)).filter((file) => !kept.has(file));
}
