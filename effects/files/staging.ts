// New files are written beside the checkout's first, so a full disk changes nothing. They are then swapped in by
// renames alone, under a journal. Whoever finds the journal of a dead process swaps them back.

import { existsSync, type Stats } from "node:fs";
import { chmod, mkdir, readdir, readFile, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { inBatches } from "../os/batches.ts";
import { isSecret, STAGING } from "./exclusions.ts";
import { foldersOf, removeAll, stampOf, statsAt } from "./paths.ts";
import type { FileChange, FileStore } from "./store.ts";

export interface Step {
  change: FileChange;
  /** The file that it replaces or deletes. */
  old?: Stats;
}

/** Step n keeps its files as `new/n` and `old/n`. `stamp` tells its new file from a later one of the user's. */
type Journal = Array<{ path: string; stamp?: string }>;

const staged = (root: string, ...parts: Array<string | number>): string => join(root, STAGING, ...parts.map(String));

/** Removes a folder that holds nothing but folders. */
async function removeHollow(path: string): Promise<void> {
  if (!(await statsAt(path))?.isDirectory()) return;
  for (const name of await readdir(path)) await removeHollow(join(path, name));
  await rmdir(path).catch(() => {});
}

async function removeEmptiedFolders(root: string, paths: readonly string[]): Promise<void> {
  const folders = [...new Set(paths.flatMap(foldersOf))].sort((a, b) => b.length - a.length);
  // Pi's own folder may be one of them.
  for (const folder of folders)
    if (join(root, folder) !== process.cwd()) await rmdir(join(root, folder)).catch(() => {});
}

/** Moves a file to a path that must be free. Returns whether it was. */
async function moveTo(from: string, to: string): Promise<boolean> {
  await removeHollow(to);
  if (await statsAt(to)) return false;
  await mkdir(dirname(to), { recursive: true });
  await rename(from, to);
  return true;
}

async function stage(store: FileStore, root: string, steps: readonly Step[]): Promise<Journal> {
  for (const folder of ["new", "old"]) await mkdir(staged(root, folder), { recursive: true });
  await chmod(staged(root), 0o700);
  await writeFile(staged(root, ".gitignore"), "*\n");
  const records = steps.flatMap(({ change: { after } }, step) =>
    after ? [`${after.mode} ${after.oid}\t${step}`] : [],
  );
  const place = { index: staged(root, "index"), workTree: staged(root, "new") };
  await store.git(["update-index", "-z", "--index-info"], { ...place, records });
  await store.git(["checkout-index", "--all"], place);
  return inBatches(steps, async ({ change: { path, before, after }, old }, step) => {
    // Git knows only whether a file is executable. A private file stays private.
    if (old?.isFile() && after && after.mode !== "120000") {
      const plain = old.mode & 0o7666;
      const changed = after.mode === "100755" ? plain | ((plain & 0o444) >> 2) : plain;
      await chmod(staged(root, "new", step), after.mode === before?.mode ? old.mode : changed);
    }
    if (!old && after?.mode === "100644" && isSecret(path)) await chmod(staged(root, "new", step), 0o600);
    return { path, stamp: stampOf(await statsAt(staged(root, "new", step))) };
  });
}

export async function swapFiles(store: FileStore, root: string, steps: readonly Step[]): Promise<void> {
  await rollBack(root);
  try {
    await writeFile(staged(root, "journal.draft"), JSON.stringify(await stage(store, root, steps)));
    await rename(staged(root, "journal.draft"), staged(root, "journal"));
    await inBatches(steps, async ({ change: { path }, old }, step) => {
      if (old) await rename(join(root, path), staged(root, "old", step));
      if (stampOf(old) !== stampOf(await statsAt(staged(root, "old", step))))
        throw new Error(`${path} was changed just now. Try again.`);
    });
    await inBatches(steps, async ({ change: { path, after } }, step) => {
      if (after && !(await moveTo(staged(root, "new", step), join(root, path))))
        throw new Error(`${path} was created just now. Try again.`);
    });
    await rm(staged(root, "journal"));
  } catch (error) {
    await rollBack(root);
    throw error;
  }
  await removeEmptiedFolders(
    root,
    steps.flatMap(({ change }) => (change.after ? [] : [change.path])),
  );
  await removeAll(staged(root));
}

export const hasStaging = (root: string): boolean => existsSync(staged(root));

/**
 * Puts back the files of a change that was cut short. The caller holds the checkout's lock.
 * Returns the files that the user has edited since, which are left as they are; `undefined` if no file had moved.
 */
export async function rollBack(root: string): Promise<string[] | undefined> {
  if (!existsSync(staged(root, "journal"))) return void (await removeAll(staged(root)));
  const journal = JSON.parse(await readFile(staged(root, "journal"), "utf8")) as Journal;
  // A cloned repository could bring a journal of its own.
  if (journal.some(({ path }) => /^[\\/]|(^|[\\/])(\.\.|\.git)([\\/]|$)/i.test(path)))
    throw new Error(`${staged(root)} was not made by Weft. Move it away.`);
  const placed = await inBatches(journal, async ({ path, stamp }) => {
    const isOurs = stamp !== undefined && stampOf(await statsAt(root, path)) === stamp;
    if (isOurs) await rm(join(root, path));
    return stamp === undefined ? [] : [path];
  });
  const edited = await inBatches(journal, async ({ path }, step) => {
    const old = staged(root, "old", step);
    return !(await statsAt(old)) || (await moveTo(old, join(root, path)).catch(() => false)) ? [] : [path];
  });
  await removeEmptiedFolders(root, placed.flat());
  await rm(staged(root, "journal"));
  await removeAll(staged(root));
  return edited.flat();
}
