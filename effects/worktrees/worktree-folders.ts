import { existsSync } from "node:fs";
import { Refusal } from "../../machines/decision.ts";
import type { Thread, Worktree } from "../../machines/state.ts";
import type { WorktreeChange } from "../../machines/worktree/decide.ts";
import { listed } from "../../reducers/text.ts";
import type { Scanners } from "../files/checkouts.ts";
import type { Recorder } from "../files/recorder.ts";
import type { Scan, Scanner } from "../files/scanner.ts";
import type { Store } from "../log/store.ts";
import { removeFolder } from "./folder.ts";
import { isWorktree, type Label, readLabel, relabel } from "./label.ts";
import { borrowObjects, hasCommit } from "./repository.ts";
import { type Reading, readWork, valuablesIn, type Work } from "./work.ts";

export interface WorktreeParts {
  log: Store;
  recorder: Recorder;
  scanners: Scanners;
  sessionId: string;
  /** False if `threads.worktreeSetup` provides them. */
  copiesDependencies: boolean;
}

/** A worktree whose work is in a store. */
export type Kept = Worktree & { store: string };

/** How each worktree's folder stands to the log: whose it is, what work it holds, and whether it may go. */
export class WorktreeFolders {
  readonly parts: WorktreeParts;

  constructor(parts: WorktreeParts) {
    this.parts = parts;
  }

  async scanCheckout(checkout: string, storeName: string | undefined): Promise<{ scanner: Scanner; scan: Scan }> {
    const { recorder, scanners, log } = this.parts;
    const isOwn = checkout === recorder.root;
    const scanner = scanners.of(checkout, storeName ?? (isOwn ? log.state.record.store : undefined));
    return { scanner, scan: await scanner.scan({ ...(isOwn && (await recorder.exclusions())), anyCount: true }) };
  }

  scannerOf({ path, store }: Pick<Kept, "path" | "store">): Scanner {
    return this.parts.scanners.of(path, store);
  }

  isOurs({ path, sessionId, visit }: Worktree): boolean {
    return sessionId === this.parts.sessionId && isWorktree(path) && (!visit || readLabel(path)?.visit === visit);
  }

  /** The user may have rewritten their history, and Git collected the objects that the folder borrows. */
  async isUsable(worktree: Kept, { spec }: Thread): Promise<boolean> {
    return this.isOurs(worktree) && (await hasCommit(spec.checkout, worktree.commit ?? "HEAD"));
  }

  /** A launch was under way at this point of the session, so the folder is all that there is of its work. */
  isUnrecorded({ path, tags }: Worktree): boolean {
    return tags.includes("inUse") && isWorktree(path);
  }

  async labelOf({ spec: { checkout } }: Thread, path: string): Promise<Label> {
    const label = readLabel(path);
    if (!label) throw new Error(`The label of the worktree ${path} is gone.`);
    if (label.checkout === checkout || existsSync(label.checkout)) return label;
    await borrowObjects(checkout, path);
    relabel(path, { checkout });
    return { ...label, checkout };
  }

  async read(thread: Thread, worktree: Kept): Promise<Reading> {
    const work = await readWork(this.scannerOf(worktree), await this.labelOf(thread, worktree.path), worktree.base);
    if (this.isOurs(worktree)) relabel(worktree.path, { head: work.head });
    return work;
  }

  /** This branch's work: the folder's content where that is ours or all there is, else as recorded. */
  async workOf(thread: Thread, worktree: Kept): Promise<Work | Reading | undefined> {
    if (this.isOurs(worktree) || this.isUnrecorded(worktree)) return this.read(thread, worktree);
    const { base, head = base, position } = worktree;
    return (await this.scannerOf(worktree).store.has(head)) ? { base, head, ...position } : undefined;
  }

  async changeTo(
    worktree: Pick<Kept, "path" | "store">,
    work: Work & Partial<Reading>,
  ): Promise<WorktreeChange & { files: string[] }> {
    const { base, head, commit, branch, diverged, nested = [] } = work;
    const changes = await this.scannerOf(worktree).store.changes(base, head);
    const files = listed([...changes.map(({ path }) => path), ...nested]);
    return { type: "worktree.changed", base, head, files, position: { commit, branch, diverged } };
  }

  async removeIfDisposable(thread: Thread, { path, store }: Kept, work: Reading): Promise<boolean> {
    if (valuablesIn(await this.labelOf(thread, path), work).length > 0) return false;
    await removeFolder(path);
    await this.parts.scanners.dispose(path, store);
    return true;
  }

  record(thread: Thread, ...changes: WorktreeChange[]): void {
    const decision = this.parts.log.dispatch({
      type: "updateWorktree",
      worktreeId: thread.spec.worktreeId ?? "",
      changes,
    });
    if (decision instanceof Refusal) throw new Error(decision.message);
  }
}
