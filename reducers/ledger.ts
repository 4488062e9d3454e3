import { isGoalEvent } from "./entry.ts";
import type { LogEntry } from "./fact.ts";
import { activatesGoal, type GoalEvent, stopsGoal } from "./goal/events.ts";
import { addSpend, NO_SPEND, type Spend } from "./usage.ts";

/** The goal that is active at some entry, and up to when its time has been counted. */
interface Meter {
  readonly goalId: string;
  readonly countedUntil: number;
}

/**
 * What each goal has spent, summed over every branch of the file, so that a rewind refunds nothing.
 * It reads the usage that Pi stores anyway: there is no second record to fall out of step.
 */
export class Ledger {
  /** Sessions for which a fork's source has been accounted for. */
  readonly carriedInto = new Set<string>();
  readonly #spend = new Map<string, Spend>();
  readonly #threadCost = new Map<string, number>();
  readonly #meters = new Map<string | null, Meter | undefined>();

  /** Over all branches: a minute that two of them share has passed only once. */
  #countedUntil = 0;

  has(entryId: string): boolean {
    return this.#meters.has(entryId);
  }

  /** Entries must come after their parents, as they do in the file. */
  add({ id, parentId, facts }: LogEntry): void {
    let meter = this.#meters.get(parentId);
    for (const fact of facts) {
      if (fact.kind === "spent") {
        this.#charge(fact.threadId ? fact.goalId : meter?.goalId, fact.usage);
        if (fact.goalId) this.#threadCost.set(fact.goalId, this.threadCostOf(fact.goalId) + fact.usage.cost);
      } else if (fact.kind === "events") {
        for (const event of fact.events) {
          if (meter && event.at > meter.countedUntil) {
            this.#charge(meter.goalId, { timeMs: this.#uncounted(meter, event.at) });
            this.#countedUntil = Math.max(this.#countedUntil, event.at);
            meter = { goalId: meter.goalId, countedUntil: event.at };
          }
          if (isGoalEvent(event)) meter = this.#follow(meter, event);
        }
      }
    }
    this.#meters.set(id, meter);
  }

  /** A goal's spend. With `live`, the time since the last event on that leaf counts too. */
  spendOf(goalId: string, live?: { leafId: string | null; now: number }): Spend {
    const spend = this.#spend.get(goalId) ?? NO_SPEND;
    const meter = live && this.#meters.get(live.leafId);
    if (!live || meter?.goalId !== goalId) return spend;
    return addSpend(spend, { timeMs: this.#uncounted(meter, live.now) });
  }

  /** The part of a goal's cost that is its threads'. */
  threadCostOf(goalId: string): number {
    return this.#threadCost.get(goalId) ?? 0;
  }

  get goalIds(): string[] {
    return [...this.#spend.keys()];
  }

  #uncounted(meter: Meter, now: number): number {
    return Math.max(0, now - Math.max(meter.countedUntil, this.#countedUntil));
  }

  #follow(meter: Meter | undefined, event: GoalEvent): Meter | undefined {
    if (event.type === "goal.started") this.#charge(event.goalId, {});
    if (event.type === "goal.turn_ended") this.#charge(event.goalId, { turns: 1 });
    if (event.type === "goal.suspended")
      this.#charge(event.goalId, { timeMs: -Math.min(event.ms, this.spendOf(event.goalId).timeMs) });
    if (event.type === "goal.spend_carried") {
      this.#charge(event.goalId, event.spend);
      this.carriedInto.add(event.sessionId);
    }
    if (!activatesGoal(event)) return stopsGoal(event) ? undefined : meter;
    this.#countedUntil = event.at;
    return { goalId: event.goalId, countedUntil: event.at };
  }

  #charge(goalId: string | undefined, more: Partial<Spend>): void {
    if (goalId) this.#spend.set(goalId, addSpend(this.spendOf(goalId), more));
  }
}
