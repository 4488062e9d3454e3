import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join, relative } from "node:path";
import { type Thread, type Worktree, worktreeOf } from "../../machines/state.ts";
import type { WorktreeChange } from "../../machines/worktree/decide.ts";
import { oneLine } from "../../reducers/text.ts";
import type { Report } from "../../reducers/thread/events.ts";
import { applyChanges } from "../files/apply.ts";
import type { Range } from "../files/history.ts";
import { storeNameOf } from "../files/store.ts";
import { serial } from "../os/batches.ts";
import { checkBranchName, mergeAsBranch } from "./branch.ts";
import { convert, unregister } from "./convert.ts";
import { removeCopies } from "./copies.ts";
import { withDeliveredFiles, withoutUndoneMerges } from "./earlier-merges.ts";
import { readNotes, relabel } from "./label.ts";
import { checkResolved, mergeIntoFiles, refusal } from "./merge.ts";
import { notesForParent, noticeForChild } from "./notices.ts";
import { rebuild } from "./rebuild.ts";
import type { Work } from "./work.ts";
import type { Kept, WorktreeParts } from "./worktree-folders.ts";
import { WorktreeFolders } from "./worktree-folders.ts";

/** What a launch in a worktree needs to know. */
export interface Entered {
  root: string;
  cwd: string;
  copies: string[];
  uncommitted: string[];
  notice: string;
}

/** The worktrees of one session. The log and the store hold each one's work; its folder can be made again from them. */
export class Worktrees {
  readonly #parts: WorktreeParts;
  readonly #folders: WorktreeFolders;
  readonly #turns = new Map<string, ReturnType<typeof serial>>();

  constructor(parts: WorktreeParts) {
    this.#folders = new WorktreeFolders(parts);
    this.#parts = parts;
  }

  /** Readies the thread's worktree for a launch. */
  enter(thread: Thread, signal: AbortSignal): Promise<Entered> {
    return this.#inTurn(thread, async (known) => {
      signal.throwIfAborted();
      const isStale = known?.tags.includes("merged") || known?.tags.includes("conflicted");
      const moved =
        known && !isStale && (await this.#folders.isUsable(known, thread))
          ? undefined
          : await rebuild(this.#folders, thread, known);
      const path = moved?.to ?? known?.path ?? "";
      const visit = randomUUID();
      relabel(path, { visit });
      this.#folders.record(thread, { type: "worktree.entered", visit });
      const label = await this.#folders.labelOf(thread, path);
      await removeCopies(path, label);
      const cwd = join(path, relative(thread.spec.checkout, thread.spec.cwd));
      await mkdir(cwd, { recursive: true });
      return {
        root: path,
        cwd,
        copies: label.copies,
        uncommitted: label.uncommitted,
        notice: noticeForChild(label, known && moved),
      };
    });
  }

  /** Records the work as it stands after a launch. Returns what its report should say of that. */
  leave(thread: Thread): Promise<Pick<Report, "files" | "notes"> | undefined> {
    return this.#inTurn(thread, async (worktree) => {
      if (!worktree || !this.#folders.isOurs(worktree)) return undefined;
      const work = await this.#folders.read(thread, worktree);
      const change = await this.#folders.changeTo(worktree, work);
      const label = await this.#folders.labelOf(thread, worktree.path);
      this.#folders.record(thread, change);
      await removeCopies(worktree.path, label);
      return { files: change.files, notes: notesForParent(label, readNotes(worktree.path), work) };
    });
  }

  /** The thread's work, before or after its merge. */
  changesOf(thread: Thread): Promise<Range | undefined> {
    return this.#inTurn(thread, async (worktree) => {
      const work = worktree && (await this.#folders.workOf(thread, worktree));
      return (
        work && {
          store: this.#folders.scannerOf(worktree).store,
          from: worktree.mergedFrom ?? work.base,
          to: work.head,
        }
      );
    });
  }

  /** Gives the thread's work to its checkout, as files or as a branch. The caller holds the checkout's lock. */
  merge(thread: Thread): Promise<WorktreeChange[]> {
    return this.#inTurn(thread, async (worktree) => {
      const work = worktree && (await this.#folders.workOf(thread, worktree));
      if (!work)
        return [refusal("worktree_gone", `The worktree ${worktree?.path} and the record of its work were deleted.`)];
      const branch = worktree.merge?.branch;
      const end =
        (await checkResolved(this.#folders.scannerOf(worktree).store, worktree, work.head, thread.name)) ??
        (branch ? await this.#branch(thread, worktree, work, branch) : await this.#mergeFiles(thread, worktree, work));
      if (end.type !== "worktree.merged" && end.type !== "worktree.branched") return [end];
      const current = worktreeOf(this.#parts.log.state, thread) ?? worktree;
      const leftAlone = end.type === "worktree.merged" && end.leftAlone?.length ? { leftAlone: end.leftAlone } : {};
      if (this.#folders.isOurs(current)) relabel(current.path, { merged: work.head, head: work.head, ...leftAlone });
      return [await this.#folders.changeTo(worktree, work), end];
    });
  }

  /** Removes the folder if nothing in it would be lost. */
  cleanUp(thread: Thread): Promise<WorktreeChange[]> {
    return this.#inTurn(thread, async (worktree) => {
      if (!worktree || !this.#folders.isOurs(worktree)) return [];
      const work = await this.#folders.read(thread, worktree);
      if (work.head !== worktree.head) return [await this.#folders.changeTo(worktree, work)];
      return (await this.#folders.removeIfDisposable(thread, worktree, work)) ? [{ type: "worktree.removed" }] : [];
    });
  }

  /** One thing at a time happens to a worktree, and the first converts one of format 1. */
  #inTurn<Result>(thread: Thread, job: (worktree: Kept | undefined) => Promise<Result>): Promise<Result> {
    const id = thread.spec.worktreeId ?? "";
    const inTurn = this.#turns.get(id) ?? serial();
    const current = (): Worktree | undefined => worktreeOf(this.#parts.log.state, thread);
    this.#turns.set(id, inTurn);
    return inTurn(async () => {
      const worktree = current();
      if (worktree && !worktree.store) await this.#convert(thread, worktree);
      return job(current() as Kept | undefined);
    });
  }

  async #convert(thread: Thread, old: Worktree): Promise<void> {
    const { checkout } = thread.spec;
    const kept = { ...old, store: storeNameOf(checkout) };
    const folder = this.#folders.isOurs(old) ? "own" : this.#folders.isUnrecorded(old) ? "other" : undefined;
    if (this.#parts.log.readOnly) throw new Error(this.#parts.log.readOnly);
    const { work, commit } = await convert(this.#folders.scannerOf(kept), checkout, old, folder);
    const { path, sessionId, store } = kept;
    const stillConflicts: WorktreeChange[] = old.tags.includes("conflicted")
      ? [{ type: "worktree.conflicted", files: [] }]
      : [];
    this.#folders.record(
      thread,
      { type: "worktree.created", path, sessionId, base: work.base, store, commit },
      // One that was merged and has not changed since stays so.
      ...(old.tags.includes("merged") && work.head === work.base ? [] : [await this.#folders.changeTo(kept, work)]),
      ...stillConflicts,
    );
    if (folder === "own") await unregister(checkout, path);
  }

  async #mergeFiles(thread: Thread, worktree: Kept, work: Work): Promise<WorktreeChange> {
    const { recorder } = this.#parts;
    const root = thread.spec.checkout;
    const { scanner, scan } = await this.#folders.scanCheckout(root, worktree.store);
    const { store } = scanner;
    const owner = { by: "goal", threadId: thread.id } as const;
    return mergeIntoFiles({
      store,
      worktree,
      work: { ...work, base: await withoutUndoneMerges(store, worktree, work.base) },
      checkout: { ...scan, tree: await withDeliveredFiles(scanner, worktree, work, scan.tree) },
      threadName: thread.name,
      apply: (changes) =>
        root === recorder.root ? recorder.apply(store, changes, owner) : applyChanges(store, root, changes),
    });
  }

  async #branch(thread: Thread, worktree: Kept, work: Work, branch: string): Promise<WorktreeChange> {
    const { checkout } = thread.spec;
    const badName = await checkBranchName(checkout, branch);
    if (badName) return badName;
    const moved = (await this.#folders.isUsable(worktree, thread))
      ? undefined
      : await rebuild(this.#folders, thread, worktree, true);
    if (moved?.isRebased)
      return refusal(
        "left_base",
        `The commit that ${thread.name} began on is gone, so its work has been moved onto the checkout as it is. Merge again.`,
      );
    const path = moved?.to ?? worktree.path;
    return mergeAsBranch({
      checkout,
      path,
      uncommitted: (await this.#folders.labelOf(thread, path)).uncommitted,
      store: this.#folders.scannerOf(worktree).store,
      base: worktree.mergedFrom ?? work.base,
      head: work.head,
      branch,
      message: oneLine(thread.followUp ?? thread.task, 72),
    });
  }
}
