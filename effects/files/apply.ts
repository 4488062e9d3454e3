// The one way in which Weft changes the user's files, for a merge and an undo alike.

import { join } from "node:path";
import { LIMITS } from "../../reducers/limits.ts";
import { inBatches } from "../os/batches.ts";
import { blobId, filesBelow, foldersOf, statsAt } from "./paths.ts";
import { type Step, swapFiles } from "./staging.ts";
import type { FileChange, FileStore } from "./store.ts";

export type Applied =
  /** `leftAlone` are unrecorded files that the change would have replaced or deleted. */
  | { applied: FileChange[]; leftAlone: string[] }
  /** Unrecorded files stand where the change needs a folder, or inside one that it needs gone. */
  | { inTheWay: string[] };

/**
 * Applies `changes` to the files at `root`: all of them or none, also if Pi dies meanwhile.
 * It throws, with nothing changed, if a file is no longer as `changes` has it before. The caller holds the checkout's lock.
 */
export async function applyChanges(store: FileStore, root: string, changes: readonly FileChange[]): Promise<Applied> {
  const deleted = new Set(changes.flatMap(({ path, after }) => (after ? [] : [path])));
  const folders = [...new Set(changes.flatMap(({ path }) => foldersOf(path)))];
  const notFolders = new Set<string>();
  await inBatches(folders, async (folder) => {
    if ((await statsAt(root, folder))?.isDirectory() === false) notFolders.add(folder);
  });
  const inTheWay = new Set(
    [...notFolders].filter((path) => !deleted.has(path) && !foldersOf(path).some((outer) => notFolders.has(outer))),
  );
  const leftAlone: string[] = [];

  async function stepFor(change: FileChange): Promise<Step[]> {
    const { path, before, after } = change;
    const stats = foldersOf(path).some((folder) => notFolders.has(folder)) ? undefined : await statsAt(root, path);
    if (!before && stats?.isDirectory()) {
      for (const file of await filesBelow(root, path)) if (!deleted.has(file)) inTheWay.add(file);
      return [{ change }];
    }
    const found = stats && (await blobId(join(root, path), stats));
    if (found === before?.oid) return [{ change, old: stats }];
    const isUnrecorded = stats && (!before || stats.size > LIMITS.recordedFileBytes);
    if (!isUnrecorded) throw new Error(`${path} was changed just now. Try again.`);
    if (found !== after?.oid) leftAlone.push(path);
    // What was to take its place cannot.
    if (notFolders.has(path)) inTheWay.add(path);
    return [];
  }

  const steps = (await inBatches(changes, stepFor)).flat();
  if (inTheWay.size > 0) return { inTheWay: [...inTheWay].sort() };
  if (steps.length > 0) await swapFiles(store, root, steps);
  return { applied: steps.map(({ change }) => change), leftAlone: leftAlone.sort() };
}
