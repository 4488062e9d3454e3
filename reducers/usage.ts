import { type Static, Type } from "typebox";

/** `tokens` leaves out cache reads; `cost` is in dollars. */
export const Usage = Type.Object({ tokens: Type.Number(), cost: Type.Number() });
export type Usage = Static<typeof Usage>;

export const NO_USAGE: Usage = { tokens: 0, cost: 0 };

export const addUsage = (a: Usage, b: Usage): Usage => ({ tokens: a.tokens + b.tokens, cost: a.cost + b.cost });

/** All that a goal's limits count. */
export const Spend = Type.Object({ ...Usage.properties, turns: Type.Number(), timeMs: Type.Number() });
export type Spend = Static<typeof Spend>;

export const NO_SPEND: Spend = { ...NO_USAGE, turns: 0, timeMs: 0 };

export const SPEND_KEYS = ["cost", "tokens", "turns", "timeMs"] as const;

export function addSpend(spend: Spend, more: Partial<Spend>): Spend {
  const sum = { ...spend };
  for (const key of SPEND_KEYS) sum[key] += more[key] ?? 0;
  return sum;
}
