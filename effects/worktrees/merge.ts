import type { Worktree } from "../../machines/state.ts";
import type { WorktreeChange } from "../../machines/worktree/decide.ts";
import { listed, nameList, sumLines } from "../../reducers/text.ts";
import type { Applied } from "../files/apply.ts";
import { nulSeparated } from "../files/git.ts";
import { isListed } from "../files/paths.ts";
import type { Scan } from "../files/scanner.ts";
import type { FileChange, FileStore } from "../files/store.ts";
import { MARKER, mergeTrees } from "../files/three-way.ts";
import type { Reading, Work } from "./work.ts";

export const refusal = (code: string, cause: string): WorktreeChange => ({
  type: "worktree.merge_refused",
  code,
  reason: `Nothing was changed. ${cause}`,
});

/** Refuses while conflicts that were handed to the child are open. One without markers is until its file changes. */
export async function checkResolved(
  store: FileStore,
  { marked, markedIn }: Worktree,
  head: string,
  threadName: string,
): Promise<WorktreeChange | undefined> {
  if (marked.length === 0) return undefined;
  const found = await store.git(["grep", "-l", "-z", "-E", MARKER, head, "--", ...marked], { accept: [1] });
  const withMarkers = nulSeparated(found).map((name) => name.slice(head.length + 1));
  const changed = markedIn && (await store.has(markedIn)) ? await store.changes(markedIn, head) : undefined;
  const open = marked.filter((path) => withMarkers.includes(path) || changed?.every((change) => change.path !== path));
  if (open.length === 0) return undefined;
  return refusal(
    "conflict",
    `Conflicts or their markers remain in: ${nameList(open)}. Resume ${threadName} to resolve them.`,
  );
}

export interface Merging {
  store: FileStore;
  worktree: Worktree;
  work: Work & Partial<Reading>;
  threadName: string;
  /** The checkout as it is now, and the way to change it. */
  checkout: Scan;
  apply(changes: readonly FileChange[]): Promise<Applied>;
}

/** Applies the work to the checkout: all of it or nothing. */
export async function mergeIntoFiles({
  store,
  worktree,
  work,
  threadName,
  checkout,
  apply,
}: Merging): Promise<WorktreeChange> {
  if (work.diverged) {
    const place = work.branch ? `the branch ${work.branch}` : "a commit";
    return refusal(
      "left_base",
      `${threadName} ended on ${place} that does not descend from the commit it began on, so its files would replace yours. Merge it with a branch name, which makes a new branch, or resume it to move its work back.`,
    );
  }
  const { tree, conflicts } = await mergeTrees(store, { base: work.base, work: work.head, checkout: checkout.tree });
  const changes = conflicts.length > 0 ? [] : await store.changes(checkout.tree, tree);
  const repositories = new Set(checkout.repositories);
  const nested = [
    ...(work.nested ?? []),
    ...changes.flatMap(({ path }) => (isListed(repositories, path) ? [path] : [])),
  ];
  if (nested.length > 0) {
    return refusal(
      "nested_repository",
      `A merge cannot carry work inside a submodule or nested repository: ${nameList(nested)} in ${worktree.path}. Move that work over by hand, or have ${threadName} undo it or remove the nested .git.`,
    );
  }
  if (conflicts.length > 0) return { type: "worktree.conflicted", files: listed(conflicts) };
  const result = await apply(changes);
  if ("inTheWay" in result)
    return refusal(
      "conflict",
      `The merge would overwrite ignored files: ${nameList(result.inTheWay)}. Move them away first.`,
    );
  const { applied, leftAlone } = result;
  return {
    type: "worktree.merged",
    base: work.head,
    files: listed(applied.map(({ path }) => path)),
    fileCount: applied.length,
    ...sumLines(applied),
    leftAlone: listed(leftAlone),
    leftOut: listed([...(work.leftOut ?? []), ...(work.links ?? []), ...(work.setAside ?? [])]),
  };
}
