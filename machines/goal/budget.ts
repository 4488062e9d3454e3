import { GOAL_LIMITS } from "../../reducers/goal/options.ts";
import { SPEND_KEYS, type Spend } from "../../reducers/usage.ts";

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
