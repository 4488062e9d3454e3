import { Refusal } from "../../machines/decision.ts";
import { Lock } from "../os/lock.ts";
/** Keeps a goal with a score alone in its checkout: it would measure another goal's changes, or take them back. */
export class GoalPresence {
  readonly #any: Lock;
  readonly #scored: Lock;

  constructor(checkout: string) {
    this.#any = new Lock(`goals ${checkout}`);
    this.#scored = new Lock(`scored goals ${checkout}`);
  }

  /** Until the returned function is called. */
  announce(hasScore: boolean): () => void {
    const locks = hasScore ? [this.#any, this.#scored] : [this.#any];
    for (const lock of locks) lock.join(hasScore ? "A goal with a score" : "Another goal");
    return () => {
      for (const lock of locks) lock.release();
    };
  }

  check(hasScore: boolean): Refusal | undefined {
    const other = (hasScore ? this.#any : this.#scored).holder();
    const wayOut =
      "A goal with a score needs the checkout to itself. Pause the other, or use a second clone or worktree.";
    return other ? new Refusal("checkout_busy", `${other} is active in this checkout. ${wayOut}`) : undefined;
  }
}
