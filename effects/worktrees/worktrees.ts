import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join, relative } from "node:path";
import { wasMergeUndone } from "../../machines/checkpoint/find.ts";
import { Refusal } from "../../machines/decision.ts";
import { type Thread, type Worktree, worktreeOf } from "../../machines/state.ts";
import type { WorktreeChange } from "../../machines/worktree/decide.ts";
import { listed, oneLine } from "../../reducers/text.ts";
import type { Report } from "../../reducers/thread/events.ts";
import { applyChanges } from "../files/apply.ts";
import type { Scanners } from "../files/checkouts.ts";
import { isDependency } from "../files/exclusions.ts";
import { positionOf, uncommittedFiles } from "../files/git.ts";
import type { Range } from "../files/history.ts";
import type { Recorder } from "../files/recorder.ts";
import type { Scan, Scanner } from "../files/scanner.ts";
import { storeNameOf } from "../files/store.ts";
import { mergeTrees } from "../files/three-way.ts";
import type { Store } from "../log/store.ts";
import { serial } from "../os/batches.ts";
import { checkBranchName, mergeAsBranch } from "./branch.ts";
import { convert, unregister } from "./convert.ts";
import { planCopies, removeCopies } from "./copies.ts";
import { fillFolder, newFolderFor, removeFolder } from "./folder.ts";
import { isWorktree, type Label, readLabel, readNotes, relabel } from "./label.ts";
import { checkResolved, mergeIntoFiles, refusal } from "./merge.ts";
import { notesForParent, noticeForChild } from "./notices.ts";
import { borrowObjects, hasCommit } from "./repository.ts";
import { type Reading, readWork, valuablesIn, type Work } from "./work.ts";

interface Parts {
  log: Store;
  recorder: Recorder;
  scanners: Scanners;
  sessionId: string;
  /** False if `threads.worktreeSetup` provides them. */
  copiesDependencies: boolean;
}

/** What a launch in a worktree needs to know. */
export interface Entered {
  root: string;
  cwd: string;
  copies: string[];
  uncommitted: string[];
  notice: string;
}

type Kept = Worktree & { store: string };

/** The worktrees of one session. The log and the store hold each one's work; its folder can be made again from them. */
export class Worktrees {
  readonly #parts: Parts;
  readonly #turns = new Map<string, ReturnType<typeof serial>>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Readies the thread's worktree for a launch. */
  enter(thread: Thread, signal: AbortSignal): Promise<Entered> {
    return this.#inTurn(thread, async (known) => {
      signal.throwIfAborted();
      const isStale = known?.tags.includes("merged") || known?.tags.includes("conflicted");
      const moved =
        known && !isStale && (await this.#isUsable(known, thread)) ? undefined : await this.#rebuild(thread, known);
      const path = moved?.to ?? known?.path ?? "";
      const visit = randomUUID();
      relabel(path, { visit });
      this.#record(thread, { type: "worktree.entered", visit });
      const label = await this.#labelOf(thread, path);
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
      if (!worktree || !this.#isOurs(worktree)) return undefined;
      const work = await this.#read(thread, worktree);
      const change = await this.#changeTo(worktree, work);
      const label = await this.#labelOf(thread, worktree.path);
      this.#record(thread, change);
      await removeCopies(worktree.path, label);
      return { files: change.files, notes: notesForParent(label, readNotes(worktree.path), work) };
    });
  }

  /** The thread's work, before or after its merge. */
  changesOf(thread: Thread): Promise<Range | undefined> {
    return this.#inTurn(thread, async (worktree) => {
      const work = worktree && (await this.#workOf(thread, worktree));
      return work && { store: this.#scannerOf(worktree).store, from: worktree.mergedFrom ?? work.base, to: work.head };
    });
  }

  /** Gives the thread's work to its checkout, as files or as a branch. The caller holds the checkout's lock. */
  merge(thread: Thread): Promise<WorktreeChange[]> {
    return this.#inTurn(thread, async (worktree) => {
      const work = worktree && (await this.#workOf(thread, worktree));
      if (!work)
        return [refusal("worktree_gone", `The worktree ${worktree?.path} and the record of its work were deleted.`)];
      const branch = worktree.merge?.branch;
      const { mergedFrom: base = work.base } = wasMergeUndone(this.#parts.log.state, worktree.id) ? worktree : {};
      const end =
        (await checkResolved(this.#scannerOf(worktree).store, worktree, work.head, thread.name)) ??
        (branch
          ? await this.#branch(thread, worktree, work, branch)
          : await this.#mergeFiles(thread, worktree, { ...work, base }));
      if (end.type !== "worktree.merged" && end.type !== "worktree.branched") return [end];
      const current = worktreeOf(this.#parts.log.state, thread) ?? worktree;
      const leftAlone = end.type === "worktree.merged" && end.leftAlone?.length ? { leftAlone: end.leftAlone } : {};
      if (this.#isOurs(current)) relabel(current.path, { merged: work.head, head: work.head, ...leftAlone });
      return [await this.#changeTo(worktree, work), end];
    });
  }

  /** Removes the folder if nothing in it would be lost. */
  cleanUp(thread: Thread): Promise<WorktreeChange[]> {
    return this.#inTurn(thread, async (worktree) => {
      if (!worktree || !this.#isOurs(worktree)) return [];
      const work = await this.#read(thread, worktree);
      if (work.head !== worktree.head) return [await this.#changeTo(worktree, work)];
      return (await this.#removeIfDisposable(thread, worktree, work)) ? [{ type: "worktree.removed" }] : [];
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
    const folder = this.#isOurs(old) ? "own" : this.#isUnrecorded(old) ? "other" : undefined;
    if (this.#parts.log.readOnly) throw new Error(this.#parts.log.readOnly);
    const { work, commit } = await convert(this.#scannerOf(kept), checkout, old, folder);
    const { path, sessionId, store } = kept;
    const stillConflicts: WorktreeChange[] = old.tags.includes("conflicted")
      ? [{ type: "worktree.conflicted", files: [] }]
      : [];
    this.#record(
      thread,
      { type: "worktree.created", path, sessionId, base: work.base, store, commit },
      // One that was merged and has not changed since stays so.
      ...(old.tags.includes("merged") && work.head === work.base ? [] : [await this.#changeTo(kept, work)]),
      ...stillConflicts,
    );
    if (folder === "own") await unregister(checkout, path);
  }

  /** Makes the folder anew: from the checkout as it is, with the work on top if there is any. */
  async #rebuild(
    thread: Thread,
    known: Kept | undefined,
    keepsWork = false,
  ): Promise<{ to: string; isRebased: boolean; conflicts: string[] }> {
    const { scanners, sessionId, copiesDependencies } = this.#parts;
    const { checkout } = thread.spec;
    const old = known && (await this.#workOf(thread, known));
    const { scanner, scan } = await this.#scanCheckout(checkout, known?.store);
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
    const merged =
      old && !kept ? await mergeTrees(store, { base: old.base, work: old.head, checkout: scan.tree }) : undefined;
    // A child that has a conflict to resolve keeps its commits, as long as they still stand on the user's.
    const keepsCommits = known?.tags.includes("conflicted") && known.commit === commit && old?.commit;
    const position = keepsCommits ? { commit: keepsCommits, branch: old.branch } : { commit, branch };
    const work: Work = kept ?? { base: scan.tree, head: merged?.tree ?? scan.tree, ...position };
    const began = kept && hasBase && known?.commit ? known.commit : commit;
    const earlier = (kept && known && readLabel(known.path)?.uncommitted) || [];

    if (known && old && "nested" in old && this.#isOurs(known)) {
      // Its work moves on, so an old folder that has to stay does so for its other contents alone.
      relabel(known.path, { merged: old.head });
      await this.#removeIfDisposable(thread, known, old);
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
    await fillFolder(scanners.of(path, store.name), { ...label, ...extras }, positions);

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
    this.#record(
      thread,
      { type: "worktree.created", path, sessionId, base: work.base, store: store.name, commit: began, visit },
      ...(keepsWork && kept ? [] : [await this.#changeTo({ store: store.name, path }, work)]),
      ...(known && !kept ? [rebased] : []),
    );
    return { to: path, isRebased: !kept, conflicts };
  }

  async #mergeFiles(thread: Thread, worktree: Kept, work: Work): Promise<WorktreeChange> {
    const { recorder } = this.#parts;
    const root = thread.spec.checkout;
    const { scanner, scan: checkout } = await this.#scanCheckout(root, worktree.store);
    const { store } = scanner;
    const owner = { by: "goal", threadId: thread.id } as const;
    return mergeIntoFiles({
      store,
      worktree,
      work,
      checkout,
      threadName: thread.name,
      apply: (changes) =>
        root === recorder.root ? recorder.apply(store, changes, owner) : applyChanges(store, root, changes),
    });
  }

  async #branch(thread: Thread, worktree: Kept, work: Work, branch: string): Promise<WorktreeChange> {
    const { checkout } = thread.spec;
    const badName = await checkBranchName(checkout, branch);
    if (badName) return badName;
    const moved = (await this.#isUsable(worktree, thread)) ? undefined : await this.#rebuild(thread, worktree, true);
    if (moved?.isRebased)
      return refusal(
        "left_base",
        `The commit that ${thread.name} began on is gone, so its work has been moved onto the checkout as it is. Merge again.`,
      );
    const path = moved?.to ?? worktree.path;
    return mergeAsBranch({
      checkout,
      path,
      uncommitted: (await this.#labelOf(thread, path)).uncommitted,
      store: this.#scannerOf(worktree).store,
      base: worktree.mergedFrom ?? work.base,
      head: work.head,
      branch,
      message: oneLine(thread.followUp ?? thread.task, 72),
    });
  }

  async #scanCheckout(checkout: string, storeName: string | undefined): Promise<{ scanner: Scanner; scan: Scan }> {
    const { recorder, scanners, log } = this.#parts;
    const isOwn = checkout === recorder.root;
    const scanner = scanners.of(checkout, storeName ?? (isOwn ? log.state.record.store : undefined));
    return { scanner, scan: await scanner.scan({ ...(isOwn && (await recorder.exclusions())), anyCount: true }) };
  }

  #scannerOf({ path, store }: Pick<Kept, "path" | "store">): Scanner {
    return this.#parts.scanners.of(path, store);
  }

  #isOurs({ path, sessionId, visit }: Worktree): boolean {
    return sessionId === this.#parts.sessionId && isWorktree(path) && (!visit || readLabel(path)?.visit === visit);
  }

  /** The user may have rewritten their history, and Git collected the objects that the folder borrows. */
  async #isUsable(worktree: Kept, { spec }: Thread): Promise<boolean> {
    return this.#isOurs(worktree) && (await hasCommit(spec.checkout, worktree.commit ?? "HEAD"));
  }

  /** A launch was under way at this point of the session, so the folder is all that there is of its work. */
  #isUnrecorded({ path, tags }: Worktree): boolean {
    return tags.includes("inUse") && isWorktree(path);
  }

  async #labelOf({ spec: { checkout } }: Thread, path: string): Promise<Label> {
    const label = readLabel(path);
    if (!label) throw new Error(`The label of the worktree ${path} is gone.`);
    if (label.checkout === checkout || existsSync(label.checkout)) return label;
    await borrowObjects(checkout, path);
    relabel(path, { checkout });
    return { ...label, checkout };
  }

  async #read(thread: Thread, worktree: Kept): Promise<Reading> {
    const work = await readWork(this.#scannerOf(worktree), await this.#labelOf(thread, worktree.path), worktree.base);
    if (this.#isOurs(worktree)) relabel(worktree.path, { head: work.head });
    return work;
  }

  /** This branch's work: the folder's content where that is ours or all there is, else as recorded. */
  async #workOf(thread: Thread, worktree: Kept): Promise<Work | Reading | undefined> {
    if (this.#isOurs(worktree) || this.#isUnrecorded(worktree)) return this.#read(thread, worktree);
    const { base, head = base, position } = worktree;
    return (await this.#scannerOf(worktree).store.has(head)) ? { base, head, ...position } : undefined;
  }

  async #changeTo(
    worktree: Pick<Kept, "path" | "store">,
    work: Work & Partial<Reading>,
  ): Promise<WorktreeChange & { files: string[] }> {
    const { base, head, commit, branch, diverged, nested = [] } = work;
    const changes = await this.#scannerOf(worktree).store.changes(base, head);
    const files = listed([...changes.map(({ path }) => path), ...nested]);
    return { type: "worktree.changed", base, head, files, position: { commit, branch, diverged } };
  }

  async #removeIfDisposable(thread: Thread, { path, store }: Kept, work: Reading): Promise<boolean> {
    if (valuablesIn(await this.#labelOf(thread, path), work).length > 0) return false;
    await removeFolder(path);
    await this.#parts.scanners.dispose(path, store);
    return true;
  }

  #record(thread: Thread, ...changes: WorktreeChange[]): void {
    const decision = this.#parts.log.dispatch({
      type: "updateWorktree",
      worktreeId: thread.spec.worktreeId ?? "",
      changes,
    });
    if (decision instanceof Refusal) throw new Error(decision.message);
  }
}
