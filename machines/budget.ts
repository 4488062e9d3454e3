import { formatCost, formatDuration, formatTokens } from "../reducers/text.ts";
import { SPEND_KEYS, type Spend } from "../reducers/usage.ts";

export const BUDGETS: Record<keyof Spend, { noun: string; option: string; format(amount: number): string }> = {
  cost: { noun: "cost", option: "max-cost", format: formatCost },
  tokens: { noun: "token", option: "max-tokens", format: formatTokens },
  turns: { noun: "turn", option: "max-turns", format: String },
  timeMs: { noun: "time", option: "max-time", format: formatDuration },
};

/** Names the first limit that is used up, if any, and how to go on. */
export function spentLimit(limits: Partial<Spend>, spend: Spend): string | undefined {
  for (const key of SPEND_KEYS) {
    const limit = limits[key];
    if (limit === undefined || spend[key] < limit) continue;
    const { noun, option, format } = BUDGETS[key];
    return `The ${noun} limit is spent (${format(spend[key])} of ${format(limit)}). Raise it with /goal resume --${option} <amount>.`;
  }
  return undefined;
}
