import { checkoutLock } from "../../effects/lock.ts";
import { Refusal } from "../../machines/decision.ts";
import { openThreads, type Thread, worktreeOf } from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, plural } from "../../reducers/text.ts";
import type { Result, Scene } from "./answer.ts";
import { needsAttention } from "./wait.ts";

const LOCK_POLL_MS = 100;

/** Applies a worktree thread's changes to its checkout, once it has the writer's turn there. */
export async function mergeThread({ runtime, caller }: Scene, thread: Thread): Promise<Result | Refusal> {
  const { store, userInput, session } = runtime;
  const lock = checkoutLock(thread.spec.checkout);
  const giveUpAt = Date.now() + LIMITS.waitMs;
  const obstacle = (): Refusal | undefined => {
    const busy = openThreads(store.state).find(
      ({ spec }) => spec.worktreeId && spec.worktreeId === thread.spec.worktreeId,
    );
    if (store.readOnly) return new Refusal("read_only", store.readOnly);
    if (busy)
      return new Refusal(
        "running",
        `${busy.name} still has work to do in that worktree. Wait for it, or interrupt it.`,
      );
    return worktreeOf(store.state, thread)
      ? undefined
      : new Refusal("no_worktree", `${thread.name} has no worktree, so there is nothing to merge.`);
  };
  const early = obstacle();
  if (early) return early;
  for (let holder = lock.tryAcquire("a merge"); holder; holder = lock.tryAcquire("a merge")) {
    const isCutShort = [caller.signal, userInput, session.signal].some((signal) => signal?.aborted);
    if (isCutShort || needsAttention(store.state) || Date.now() > giveUpAt) {
      return new Refusal(
        "checkout_busy",
        `Nothing was changed: ${holder} is writing in the checkout. Merge again when it has finished.`,
      );
    }
    await runtime.until(() => false, caller.signal, AbortSignal.timeout(LOCK_POLL_MS));
  }
  try {
    const worktree = worktreeOf(store.state, thread);
    const files = obstacle() ?? (worktree ? await runtime.workshop.worktrees.merge(thread, worktree) : []);
    if (files instanceof Refusal) return files;
    const merged = `Merged ${plural(files.length, "file")} from ${thread.name}: ${clip(files.join(", "), 2000)}`;
    return {
      text: files.length > 0 ? merged : `Nothing to merge: the checkout has all of ${thread.name}'s work.`,
    };
  } finally {
    lock.release();
    store.publish([]);
  }
}
