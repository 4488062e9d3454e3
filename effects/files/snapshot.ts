import { copyFile, mkdtemp, rm, stat, utimes } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type GitOptions, git, nulSeparated } from "./git.ts";

const IDENTITY = {
  GIT_AUTHOR_NAME: "Weft",
  GIT_AUTHOR_EMAIL: "weft@localhost",
  GIT_COMMITTER_NAME: "Weft",
  GIT_COMMITTER_EMAIL: "weft@localhost",
};

/** The commit at HEAD, if there is one yet. */
export async function headOf(root: string): Promise<string | undefined> {
  return (await git(root, ["rev-parse", "--quiet", "--verify", "HEAD^{commit}"], { accept: [1] })).trim() || undefined;
}

/**
 * Stages the working tree as it is, untracked files included, in an index of its own, and lends that to `use`.
 * The user's index is only copied, for its record of which files are unchanged.
 */
export async function withSnapshot<Result>(
  root: string,
  use: (tree: string, inIndex: GitOptions) => Promise<Result>,
): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), "weft-index-"));
  const inIndex = { env: { GIT_INDEX_FILE: join(folder, "index") } };
  try {
    const real = resolve(root, (await git(root, ["rev-parse", "--git-path", "index"])).trim());
    const times = await stat(real).catch(() => undefined);
    if (times) {
      await copyFile(real, inIndex.env.GIT_INDEX_FILE);
      // Git rereads files as new as its index. A newer copy would hide an edit made in the same second.
      await utimes(inIndex.env.GIT_INDEX_FILE, times.atime, Math.floor(times.mtimeMs / 1000));
    }
    await git(root, ["add", "--all"], inIndex);
    return await use((await git(root, ["write-tree"], inIndex)).trim(), inIndex);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** A commit that no branch points to. */
export async function commitTree(root: string, tree: string, parent: string | undefined): Promise<string> {
  const args = ["commit-tree", "--no-gpg-sign", "-m", "Weft snapshot", ...(parent ? ["-p", parent] : []), tree];
  return (await git(root, args, { env: IDENTITY })).trim();
}

/** The working tree as a commit on top of `parent`. */
export const snapshot = (root: string, parent: string | undefined): Promise<string> =>
  withSnapshot(root, (tree) => commitTree(root, tree, parent));

export const changedFiles = async (root: string, from: string, to: string, ...filters: string[]): Promise<string[]> =>
  nulSeparated(await git(root, ["diff-tree", "-r", "-z", "--name-only", "--no-renames", ...filters, from, to]));
