import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { Refusal } from "../../machines/decision.ts";
import { type Thread, type Worktree, worktreeOf } from "../../machines/state.ts";
import type { WorktreeChange } from "../../machines/worktree/decide.ts";
import { LIMITS } from "../../reducers/limits.ts";
import type { Store } from "../log/store.ts";
import { realPath, weftPath } from "../os/paths.ts";
import { git } from "./git.ts";
import { mergeInto, rebaseWorktree, stillMarked } from "./merge.ts";
import { headOf, snapshot } from "./snapshot.ts";
import { differences, droppedWork, nestedWork, workSnapshot } from "./work.ts";

/** Kept beside a worktree, for other branches and for `/weft prune`, which have no log to ask. */
export interface Label {
  checkout: string;
  sessionId: string;
  visit?: string;
  /** A commit whose content the checkout has. The worktree is disposable while it equals this. */
  merged: string;
}

export const labelFile = (path: string): string => `${path}.json`;
export const isWorktree = (path: string): boolean => existsSync(join(path, ".git"));

export const readLabel = (path: string): Label | undefined =>
  existsSync(labelFile(path)) ? (JSON.parse(readFileSync(labelFile(path), "utf8")) as Label) : undefined;

const relabel = (path: string, fields: Partial<Label>): void =>
  writeFileSync(labelFile(path), JSON.stringify({ ...readLabel(path), ...fields }));

const listed = (files: string[]): string[] => files.slice(0, LIMITS.listedFiles);

const unmerged = (code: string, cause: string): WorktreeChange => ({
  type: "worktree.merge_refused",
  code,
  reason: `Nothing was changed. ${cause}`,
});

/** The worktrees of one session: making, entering, measuring and merging them. */
export class Worktrees {
  readonly #store: Store;
  readonly #sessionId: string;
  #lastRegistration: Promise<unknown> = Promise.resolve();

  constructor(store: Store, sessionId: string) {
    this.#store = store;
    this.#sessionId = sessionId;
  }

  /** Readies the thread's worktree for a run. Returns where the child works, and what it should be told. */
  async enter(thread: Thread, signal: AbortSignal): Promise<{ root: string; cwd: string; notice?: string }> {
    const { checkout, cwd } = thread.spec;
    const known = worktreeOf(this.#store.state, thread);
    const path = known && this.#isOurs(known) ? known.path : await this.#create(thread, known, signal);
    let notice =
      known && known.path !== path ? `Your worktree is now ${path}. Earlier paths no longer apply.` : undefined;
    signal.throwIfAborted();
    if (known?.tags.includes("conflicted")) {
      const { base, conflicts } = await rebaseWorktree(checkout, path, known.base);
      this.#record(thread, { type: "worktree.rebased", base, files: conflicts });
      const marked = conflicts.length > 0 ? ` Resolve the conflicts in: ${conflicts.join(", ")}.` : "";
      notice = `Your work has been moved onto the checkout as it is now, in ${path}.${marked}`;
    }
    const visit = randomUUID();
    relabel(path, { visit });
    this.#record(thread, { type: "worktree.entered", visit });
    const inside = join(path, relative(checkout, cwd));
    await mkdir(inside, { recursive: true });
    return { root: path, cwd: inside, notice };
  }

  /** Records the work as it stands after a run, and returns the files that differ from the base. */
  async leave(thread: Thread): Promise<string[] | undefined> {
    const worktree = worktreeOf(this.#store.state, thread);
    if (!worktree || !this.#isOurs(worktree)) return undefined;
    const head = await workSnapshot(worktree.path, worktree.base);
    const files = listed(await differences(worktree.path, worktree.base, head));
    this.#record(thread, { type: "worktree.changed", head, files });
    return files;
  }

  /** Applies the thread's work to its checkout. The caller holds the checkout's lock. */
  async merge(thread: Thread, worktree: Worktree): Promise<WorktreeChange> {
    const { checkout } = thread.spec;
    const head = await this.#workOf(worktree);
    if (!head)
      return unmerged("worktree_gone", `The worktree ${worktree.path} was deleted before its work was recorded.`);
    const obstacle = await this.#obstacle(thread, worktree, head);
    if (obstacle) return obstacle;
    const result = await mergeInto(checkout, worktree.base, head);
    if ("ignored" in result) {
      return unmerged(
        "conflict",
        `The merge would overwrite ignored files: ${listed(result.ignored).join(", ")}. Move them away first.`,
      );
    }
    if ("conflicts" in result) return { type: "worktree.conflicted", files: listed(result.conflicts) };
    if (this.#isOurs(worktree)) {
      // The new base becomes the worktree's HEAD, which keeps it from Git's garbage collection.
      await git(worktree.path, ["reset", "--quiet", head]);
      relabel(worktree.path, { merged: head });
    }
    return { type: "worktree.merged", base: head, files: listed(result.merged), fileCount: result.merged.length };
  }

  /** What in the work itself would make a merge lose or damage something. */
  async #obstacle({ name, spec }: Thread, worktree: Worktree, head: string): Promise<WorktreeChange | undefined> {
    const { path, base } = worktree;
    const marked = await stillMarked(path, worktree.marked);
    if (marked.length > 0)
      return unmerged("conflict", `Conflict markers remain in: ${marked.join(", ")}. Resume ${name} to resolve them.`);
    const nested = listed(await nestedWork(path, base, head, spec.checkout)).join(", ");
    if (nested) {
      const remedy = `Move that work over by hand, or have ${name} undo it or remove the nested .git.`;
      return unmerged(
        "nested_repository",
        `A merge cannot carry work inside a submodule or nested repository: ${nested} in ${path}. ${remedy}`,
      );
    }
    const dropped = this.#isOurs(worktree) ? listed(await droppedWork(path, base, head)).join(", ") : "";
    if (!dropped) return undefined;
    const remedy = `Resume it to restore them with git checkout ${base} -- <files>.`;
    return unmerged(
      "left_base",
      `${name} switched to another commit, so a merge would undo uncommitted work in: ${dropped}. ${remedy}`,
    );
  }

  #isOurs({ path, sessionId, visit }: Worktree): boolean {
    return sessionId === this.#sessionId && isWorktree(path) && (!visit || readLabel(path)?.visit === visit);
  }

  /** This branch's work as a commit: the folder's content where that is ours or all there is, else as recorded. */
  async #workOf(worktree: Worktree): Promise<string | undefined> {
    const { path, base, head, tags } = worktree;
    const unrecorded = tags.includes("inUse") && isWorktree(path);
    return this.#isOurs(worktree) || unrecorded ? workSnapshot(path, base) : head;
  }

  async #create(thread: Thread, known: Worktree | undefined, signal: AbortSignal): Promise<string> {
    const { checkout } = thread.spec;
    const work = known && (await this.#workOf(known));
    const base = known && work ? known.base : await snapshot(checkout, await headOf(checkout));
    const path = realPath(weftPath("worktrees", `${basename(checkout)}-${randomUUID().slice(0, 8)}`));
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    signal.throwIfAborted();
    relabel(path, { checkout, sessionId: this.#sessionId, merged: base });
    // Git can trip over another worktree that is half registered, so only the slow part runs in parallel.
    const register = (): Promise<string> =>
      git(checkout, ["worktree", "add", "--detach", "--no-checkout", path, work ?? base]);
    this.#lastRegistration = this.#lastRegistration.then(register, register);
    await this.#lastRegistration;
    await git(path, ["-c", "checkout.workers=0", "reset", "--hard", "--quiet", "--no-recurse-submodules"]);
    this.#record(thread, { type: "worktree.created", path, sessionId: this.#sessionId, base });
    return path;
  }

  #record(thread: Thread, change: WorktreeChange): void {
    const refusal = this.#store.dispatch({ type: "updateWorktree", worktreeId: thread.spec.worktreeId ?? "", change });
    if (refusal instanceof Refusal) throw new Error(refusal.message);
  }
}
