import { formatCost, formatTokens, plural } from "../../reducers/text.ts";
import type { Charge } from "../log/store.ts";
import { usageOf } from "../log/usage.ts";
import { send } from "./channel.ts";
import type { Launch } from "./protocol.ts";

/** Counts what one launch spends, and knows when a limit is reached or a progress note is due. */
export class Meter {
  readonly charges: Charge[] = [];
  readonly #launch: Launch;
  readonly #used: Launch["used"];
  readonly #startedAt = Date.now();
  #lastNoteAt = Number.NEGATIVE_INFINITY;

  constructor(launch: Launch) {
    this.#launch = launch;
    this.#used = { ...launch.used };
  }

  charge(charge: Charge): void {
    const { tokens, cost } = usageOf(charge.usage);
    this.#used.turns++;
    this.#used.tokens += tokens;
    this.#used.cost += cost;
    this.charges.push(charge);
    send({ type: "charge", threadId: this.#launch.threadId, goalId: this.#launch.goalId, charge });
  }

  get spentLimit(): string | undefined {
    const { turns, tokens, cost } = this.#launch.limits;
    if (turns && this.#used.turns >= turns)
      return `Its limit of ${plural(turns, "response")} (turnBudget or maxTurns) is spent.`;
    if (tokens && this.#used.tokens >= tokens) return `It reached threads.maxTokens (${formatTokens(tokens)}).`;
    if (cost && this.#used.cost >= cost) return `It reached threads.maxCost (${formatCost(cost)}).`;
    return undefined;
  }

  get isLastTurn(): boolean {
    return this.#used.turns + 1 === this.#launch.limits.turns;
  }

  /** Whether to ask for a note now. A yes starts the cool-down. */
  takeNoteTurn(): boolean {
    const { notes } = this.#launch;
    const now = Date.now();
    if (!notes.enabled || this.#used.turns < notes.minTurns || now - this.#lastNoteAt < notes.cooldownMs) return false;
    if (now - this.#startedAt < notes.afterMs && this.#used.tokens < notes.afterTokens) return false;
    this.#lastNoteAt = now;
    return true;
  }
}
