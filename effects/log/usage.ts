// Apart from `facts.ts`, so that a host need not load the event schemas.
import type { Usage as PiUsage } from "@earendil-works/pi-ai";
import type { Usage } from "../../reducers/usage.ts";

export const usageOf = (usage: PiUsage): Usage => ({
  tokens: usage.input + usage.output + usage.cacheWrite || 0,
  cost: usage.cost?.total || 0,
});
