// What a worktree's earlier merges mean for its next one, and for a resume.
import { join } from "node:path";
import type { Worktree } from "../../machines/state.ts";
import { blobId, statsAt } from "../files/paths.ts";
import type { Scanner } from "../files/scanner.ts";
import type { FileStore } from "../files/store.ts";
import { mergeTrees } from "../files/three-way.ts";
import { select } from "../os/batches.ts";
import type { Work } from "./work.ts";

/** `base` without the merges that an undo has taken back. Measured from there, their work is new again. */
export async function withoutUndoneMerges(store: FileStore, { merges }: Worktree, base: string): Promise<string> {
  let tree = base;
  for (const { from, to, isUndone } of merges.toReversed())
    if (isUndone && (await store.has(from)) && (await store.has(to)))
      ({ tree } = await mergeTrees(store, { base: to, work: from, checkout: tree }, false));
  return tree;
}

/**
 * The checkout's `tree`, and the unrecorded files that are still as a merge delivered them, so that the child can revise those.
 * It cannot delete them, since no undo would bring them back.
 */
export async function withDeliveredFiles(
  { store, root }: Scanner,
  { merges }: Worktree,
  work: Work,
  tree: string,
): Promise<string> {
  if (merges.length === 0 || !(await store.has(work.base))) return tree;
  const [missing, changes] = await Promise.all([store.changes(tree, work.base), store.changes(work.base, work.head)]);
  const deleted = new Set(changes.flatMap(({ path, after }) => (after ? [] : [path])));
  const delivered = await select(missing, async ({ path, before, after }) => {
    const stats = before || deleted.has(path) ? undefined : await statsAt(root, path);
    return !!stats && (await blobId(join(root, path), stats)) === after?.oid;
  });
  return store.withEntries(
    tree,
    delivered.map(({ path, after }) => ({ path, entry: after })),
  );
}
