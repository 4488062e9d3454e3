import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import type { Thread } from "../../machines/state.ts";
import type { WorktreeChange } from "../../machines/worktree/decide.ts";
import { listed } from "../../reducers/text.ts";
import { isDependency } from "../files/exclusions.ts";
import { positionOf, uncommittedFiles } from "../files/git.ts";
import { mergeTrees } from "../files/three-way.ts";
import { planCopies } from "./copies.ts";
import { withDeliveredFiles, withoutUndoneMerges } from "./earlier-merges.ts";
import { fillFolder, newFolderFor } from "./folder.ts";
import { readLabel, relabel } from "./label.ts";
import { hasCommit } from "./repository.ts";
import type { Work } from "./work.ts";
import type { Kept, WorktreeFolders } from "./worktree-folders.ts";

/** Makes the folder anew: from the checkout as it is, with the work on top if there is any. */
export async function rebuild(
  folders: WorktreeFolders,
  thread: Thread,
  known: Kept | undefined,
  keepsWork = false,
): Promise<{ to: string; isRebased: boolean; conflicts: string[] }> {
  const { scanners, sessionId, copiesDependencies } = folders.parts;
  const { checkout } = thread.spec;
  const old = known && (await folders.workOf(thread, known));
  const { scanner, scan } = await folders.scanCheckout(checkout, known?.store);
  const { store } = scanner;
  const [{ head: commit = "", branch }, uncommitted, hasBase, extras] = await Promise.all([
    positionOf(checkout),
    uncommittedFiles(checkout),
    !!known?.commit && hasCommit(checkout, known.commit),
    planCopies(scanner, scan, copiesDependencies),
  ]);
  const isSettled =
    known?.tags.includes("merged") ||
    known?.tags.includes("conflicted") ||
    (old?.base === old?.head && old?.commit === known?.commit);
  const kept = old && (hasBase || old.diverged) && (keepsWork || !isSettled) ? old : undefined;
  const base = known && old && !kept ? await withDeliveredFiles(scanner, known, old, scan.tree) : scan.tree;
  const merged =
    known && old && !kept
      ? await mergeTrees(store, {
          base: await withoutUndoneMerges(store, known, old.base),
          work: old.head,
          checkout: base,
        })
      : undefined;
  // A child that has a conflict to resolve keeps its commits, as long as they still stand on the user's.
  const keepsCommits = known?.tags.includes("conflicted") && known.commit === commit && old?.commit;
  const position = keepsCommits ? { commit: keepsCommits, branch: old.branch } : { commit, branch };
  const work: Work = kept ?? { base, head: merged?.tree ?? base, ...position };
  const began = kept && hasBase && known?.commit ? known.commit : commit;
  const earlier = (kept && known && readLabel(known.path)?.uncommitted) || [];

  if (known && old && "nested" in old && folders.isOurs(known)) {
    // Its work moves on, so an old folder that has to stay does so for its other contents alone.
    relabel(known.path, { merged: old.head });
    await folders.removeIfDisposable(thread, known, old);
  }
  const path = known?.sessionId === sessionId && !existsSync(known.path) ? known.path : newFolderFor(checkout);
  const label = {
    checkout,
    sessionId,
    store: store.name,
    merged: work.base,
    head: work.head,
    initial: work.head,
    commit: began,
    uncommitted: [...new Set([...uncommitted, ...earlier])].filter((file) => !isDependency(file)),
  };
  const positions = [{ commit: work.commit ?? began, branch: work.branch }, { commit: began }];
  const delivered = new Set((await store.changes(scan.tree, base)).map((change) => change.path));
  const absent = extras.absent.filter((file) => !delivered.has(file));
  await fillFolder(scanners.of(path, store.name), { ...label, ...extras, absent }, positions);

  const visit = randomUUID();
  const changes = await store.changes(work.base, work.head);
  // A conflict that has come out as the user's side can drop nothing of theirs.
  const conflicts = merged?.conflicts.filter((file) => changes.some(({ path: changed }) => changed === file)) ?? [];
  const rebased: WorktreeChange = {
    type: "worktree.rebased",
    base: work.base,
    head: work.head,
    files: listed(conflicts),
  };
  relabel(path, { visit, conflicts });
  folders.record(
    thread,
    { type: "worktree.created", path, sessionId, base: work.base, store: store.name, commit: began, visit },
    ...(keepsWork && kept ? [] : [await folders.changeTo({ store: store.name, path }, work)]),
    ...(known && !kept ? [rebased] : []),
  );
  return { to: path, isRebased: !kept, conflicts };
}
