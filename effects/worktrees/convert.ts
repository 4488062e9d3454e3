// Format 1 made each worktree with `git worktree add`, on a snapshot commit in the user's own repository.
import { existsSync, readFileSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Worktree } from "../../machines/state.ts";
import { git, gitPaths } from "../files/git.ts";
import { removeAll, statsAt } from "../files/paths.ts";
import type { Scanner } from "../files/scanner.ts";
import { relabel } from "./label.ts";
import { createRepository, hasCommit } from "./repository.ts";
import { type Work, withCommitted } from "./work.ts";

const SNAPSHOT = "Weft snapshot";

export const setupFile = (path: string): string => `${path}.setup`;

/** The user's commit under the snapshots, and whether there were any. */
async function underSnapshots(checkout: string, commit: string): Promise<{ commit: string; hasSnapshots: boolean }> {
  const history = (await git(checkout, ["log", "--first-parent", "--max-count=500", "--format=%H %s", commit])).split(
    "\n",
  );
  const last = history.findLastIndex((line) => line.endsWith(` ${SNAPSHOT}`));
  return { commit: history[last + 1]?.split(" ")[0] || commit, hasSnapshots: last >= 0 };
}

/** What `threads.worktreeSetup` made and the child left alone is no work, and is made again at the next launch. */
async function removeSetupFiles(path: string): Promise<void> {
  if (!existsSync(setupFile(path))) return;
  const { made = [] } = JSON.parse(readFileSync(setupFile(path), "utf8")) as { made?: string[] };
  const madeAt = statSync(setupFile(path)).mtimeMs;
  for (const file of made.map((line) => line.slice(line.indexOf("\t") + 1)))
    if (((await statsAt(path, file))?.mtimeMs ?? Number.POSITIVE_INFINITY) <= madeAt) await rm(join(path, file));
  await rm(setupFile(path));
}

/** Where the user's repository has registered the folder. */
async function registrationOf(checkout: string, path: string): Promise<string> {
  const [registrations = ""] = await gitPaths(checkout, "worktrees");
  return join(registrations, basename(path));
}

export const unregister = async (checkout: string, path: string): Promise<void> =>
  removeAll(await registrationOf(checkout, path));

/**
 * Moves a format 1 worktree's base and work into the store. With `folder` "own", that becomes a repository of its own
 * and holds the work. With "other", it is another branch's or session's, and only read.
 */
export async function convert(
  scanner: Scanner,
  checkout: string,
  old: Worktree,
  folder: "own" | "other" | undefined,
): Promise<{ work: Work; commit: string }> {
  const { store, root: path } = scanner;
  if (!(await hasCommit(checkout, old.base)))
    throw new Error(`The commit that the worktree ${path} began on, ${old.base}, is no longer in ${checkout}.`);
  if (!store.exists) await store.create();
  const { commit } = await underSnapshots(checkout, old.base);
  const base = await withCommitted(store, undefined, checkout, old.base);
  if (!folder) {
    const head = old.head ? await withCommitted(store, undefined, checkout, old.head) : base;
    return { work: { base, head }, commit };
  }
  if (folder === "own" && statSync(join(path, ".git")).isFile()) {
    const headFile = join(await registrationOf(checkout, path), "HEAD");
    const ref = existsSync(headFile) ? readFileSync(headFile, "utf8").replace("ref: ", "").trim() : old.base;
    // A child that had switched to other history stays there, so that it is not merged into the files.
    const ended = await underSnapshots(checkout, ref);
    await removeSetupFiles(path);
    await rm(join(path, ".git"));
    const submodules = await createRepository(checkout, path, store, [
      { commit: ended.hasSnapshots ? commit : ended.commit },
    ]);
    relabel(path, { submodules });
  }
  if (folder === "own")
    relabel(path, { store: store.name, merged: base, initial: base, commit, copies: [], absent: [], uncommitted: [] });
  await scanner.adopt(base);
  return { work: { base, head: (await scanner.scan({ isWork: true, anyCount: true })).tree }, commit };
}
