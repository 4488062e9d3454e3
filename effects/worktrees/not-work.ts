// Changes in a worktree's folder that are not the child's work, and so do not merge.
import { existsSync } from "node:fs";
import { readlink } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { LIMITS } from "../../reducers/limits.ts";
import { differingFrom, git, gitList, nulSeparated } from "../files/git.ts";
import { blobId, statsAt } from "../files/paths.ts";
import type { Scanner } from "../files/scanner.ts";
import type { FileChange } from "../files/store.ts";
import { inBatches } from "../os/batches.ts";
import { isInside, realPath } from "../os/paths.ts";
import type { Label, Notes } from "./label.ts";

/** Changing the cone of a sparse checkout adds and removes files without changing any. */
export async function sparseArtefacts(
  path: string,
  label: Label,
  changes: readonly FileChange[],
): Promise<FileChange[]> {
  if (!existsSync(join(path, ".git", "info", "sparse-checkout"))) return [];
  const [tagged, differing] = await Promise.all([
    gitList(path, "ls-files", "-z", "-t"),
    differingFrom(path, label.commit),
  ]);
  const tracked = new Set(tagged.map((line) => line.slice(2)));
  const changed = new Set(differing);
  return changes.filter(
    ({ path: file, before, after }) => !(before && after) && tracked.has(file) && !changed.has(file),
  );
}

export async function leadsToCheckout(
  path: string,
  checkout: string,
  { path: file, after }: FileChange,
): Promise<boolean> {
  if (after?.mode !== "120000") return false;
  const target = await readlink(join(path, file));
  const reached = resolve(path, dirname(file), target);
  // One that names the worktree itself would dangle once that is gone.
  if (isInside(path, reached)) return isAbsolute(target);
  return isInside(checkout, reached) || isInside(checkout, realPath(reached));
}

export async function isFromSetup(path: string, file: string, { setUp }: Notes): Promise<boolean> {
  const changedAt = setUp && (await statsAt(path, file))?.ctimeMs;
  return !!changedAt && changedAt >= setUp.since && changedAt <= (setUp.until ?? Number.POSITIVE_INFINITY);
}

/** Those of the `added` files that were recorded after one launch, and that a later one has had Git ignore. */
export async function ignoredSince(
  { store, root }: Scanner,
  { initial }: Label,
  tree: string,
  added: readonly FileChange[],
): Promise<FileChange[]> {
  // A leading `./` keeps Git from reading a name as a pattern.
  const records = added.map(({ path }) => `./${path}`);
  const answer =
    records.length > 0 ? await git(root, ["check-ignore", "-z", "--stdin"], { records, accept: [1, 128] }) : "";
  if (answer === "") return [];
  const ignored = new Set(nulSeparated(answer));
  // One that the folder was filled with has been taken for work before.
  return (await store.changes(initial, tree)).filter(({ path, before }) => !before && ignored.has(`./${path}`));
}

/** Those of the `added` files that are private files of the user's, copied in and then moved or backed up out from under their ignore rule. */
export async function movedCopies({ checkout, copies }: Label, added: readonly FileChange[]): Promise<FileChange[]> {
  const files = await inBatches(added.length > 0 ? copies : [], async (copy): Promise<Array<[string, string]>> => {
    const stats = await statsAt(checkout, copy);
    if (!stats?.isFile() || stats.size === 0 || stats.size > LIMITS.recordedFileBytes) return [];
    return [[await blobId(join(checkout, copy), stats), copy]];
  });
  const byContent = new Map(files.flat());
  return added.filter(({ path, after }) => {
    const copy = byContent.get(after?.oid ?? "");
    return copy !== undefined && basename(path).includes(basename(copy));
  });
}
