import { lstat, readFile, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type GitOptions, git, nulSeparated } from "./git.ts";
import { changedFiles, commitTree, headOf, snapshot, withSnapshot } from "./snapshot.ts";
import { setupFile, workSnapshot } from "./work.ts";

/** A three-way merge in memory. The tree has conflict markers where `conflicts` says so. */
async function mergeTrees(
  root: string,
  base: string,
  child: string,
  checkout: string,
): Promise<{ tree: string; conflicts: string[] }> {
  // Both sides get `base` as their parent, which makes it the merge base on any Git from 2.38 on.
  const sides = await Promise.all([child, checkout].map((side) => commitTree(root, `${side}^{tree}`, base)));
  const output = await git(root, ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ...sides], {
    accept: [1],
  }).catch((error: Error) => {
    throw /usage: git merge-tree|unknown rev --write-tree/.test(error.message)
      ? new Error("Merging needs Git 2.38 or later.")
      : error;
  });
  const [tree = "", ...conflicts] = nulSeparated(output);
  return { tree, conflicts };
}

/** What Git ignores in the checkout, and would therefore overwrite without a word to make room for a new path. */
async function ignoredInTheWay(root: string, from: string, to: string, inIndex: GitOptions): Promise<string[]> {
  const removed = new Set(await changedFiles(root, from, to, "--diff-filter=D"));
  const added = new Set(await changedFiles(root, from, to, "--diff-filter=A"));
  const folders = new Set([...added].map(dirname));
  for (const folder of folders) folders.add(dirname(folder));
  const blocked: string[] = [];
  for (const path of [...folders, ...added]) {
    const found = await lstat(join(root, path)).catch(() => undefined);
    if (found && !found.isDirectory() && !removed.has(path)) blocked.push(path);
    else if (found?.isDirectory() && added.has(path)) {
      blocked.push(
        ...nulSeparated(await git(root, ["--literal-pathspecs", "ls-files", "-z", "--others", "--", path], inIndex)),
      );
    }
  }
  return blocked;
}

export type MergeResult = { merged: string[] } | { conflicts: string[] } | { ignored: string[] };

/** Applies what changed from `base` to `head` to the working tree at `root`: all of it or nothing. */
export function mergeInto(root: string, base: string, head: string): Promise<MergeResult> {
  return withSnapshot(root, async (current, inIndex) => {
    const { tree, conflicts } = await mergeTrees(root, base, head, current);
    if (conflicts.length > 0) return { conflicts };
    const ignored = await ignoredInTheWay(root, current, tree, inIndex);
    if (ignored.length > 0) return { ignored };
    const merged = await changedFiles(root, current, tree);
    try {
      await git(root, ["read-tree", "-m", "-u", current, tree], inIndex);
    } catch (error) {
      // Git checks everything before it writes. If it fails later all the same, put back the files that it got to.
      if (!/not uptodate|would be overwritten/.test(String(error))) {
        await git(root, ["read-tree", "-m", "-i", current, tree], inIndex);
        await git(root, ["read-tree", "--reset", "-u", current], inIndex);
      }
      throw error;
    }
    return { merged };
  });
}

/** Moves a worktree's work onto the checkout as it is now, leaving conflict markers for the child to resolve. */
export async function rebaseWorktree(
  root: string,
  path: string,
  base: string,
): Promise<{ base: string; conflicts: string[] }> {
  const newBase = await snapshot(root, await headOf(root));
  const { tree, conflicts } = await mergeTrees(root, base, await workSnapshot(path, base), newBase);
  return withSnapshot(path, async (onDisk, inIndex) => {
    await git(path, ["read-tree", "-m", "-u", onDisk, tree], inIndex);
    // That has removed the set-up's files, and the new base may need others.
    await rm(setupFile(path), { force: true });
    await git(path, ["reset", "--quiet", newBase]);
    return { base: newBase, conflicts };
  });
}

/** Those of `files` that still hold a marker from `rebaseWorktree`. */
export async function stillMarked(path: string, files: readonly string[]): Promise<string[]> {
  const texts = await Promise.all(files.map((file) => readFile(join(path, file), "latin1").catch(() => "")));
  return files.filter((_file, index) => /^(<{7}|>{7}) [0-9a-f]{40}/m.test(texts[index] ?? ""));
}
