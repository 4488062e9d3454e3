import type { WeftEvent } from "../../reducers/entry.ts";
import type { GoalEvent } from "../../reducers/goal/events.ts";
import { GOAL_LIMITS } from "../../reducers/goal/options.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { SPEND_KEYS, type Spend } from "../../reducers/usage.ts";
import type { DecisionContext } from "../decision.ts";
import type { Goal, State } from "../state.ts";
import { goalChart } from "./chart.ts";
import { stopThreadsOf } from "./stop.ts";
import { endGoal } from "./trials.ts";

/** Names each limit that is used up, if any is, and the one `/goal <verb>` that raises them all. */
export function spentLimit(limits: Partial<Spend>, spend: Spend, verb = "resume"): string | undefined {
  const spent = SPEND_KEYS.flatMap((key) => {
    const limit = limits[key];
    return limit !== undefined && spend[key] >= limit ? [{ ...GOAL_LIMITS[key], used: spend[key], limit }] : [];
  });
  if (spent.length === 0) return undefined;
  const facts = spent.map(
    ({ noun, format, used, limit }) => `The ${noun} limit is spent (${format(used)} of ${format(limit)}).`,
  );
  return `${facts.join(" ")} Raise it with /goal ${verb} ${spent.map(({ flag }) => `--${flag} <amount>`).join(" ")}.`;
}

/** Tells the model, once for each limit, that most of it is spent. */
export const nearLimits = (goal: Goal, spend: Spend, at: number): GoalEvent[] =>
  SPEND_KEYS.flatMap((limit) => {
    const amount = goal.options.limits[limit];
    if (!amount || spend[limit] < amount * LIMITS.nearLimitShare || goal.neared[limit] === amount) return [];
    const { noun, format } = GOAL_LIMITS[limit];
    const details = `Most of the ${noun} limit is spent (${format(spend[limit])} of ${format(amount)}).`;
    return goalChart.ifLegal(goal, { type: "goal.limit_neared", at, goalId: goal.id, limit, amount, details } as const);
  });

/** What happens if a limit is spent. */
export function limitEvents(state: State, goal: Goal, { now: at, spend }: DecisionContext): WeftEvent[] {
  const isEnding = goal.phase === "wrappingUp" || goal.tags.includes("restoring");
  const reason = isEnding ? undefined : spentLimit(goal.options.limits, spend);
  if (!reason) return [];
  // A provider that is down cannot be asked for a wrap-up.
  if (!goalChart.can(goal, "goal.limit_reached")) return endGoal(state, goal, "paused", reason, at);
  return [{ type: "goal.limit_reached", at, goalId: goal.id, reason }, ...stopThreadsOf(state, goal, at)];
}
