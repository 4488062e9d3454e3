import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { Ledger } from "../../reducers/ledger.ts";
import { SPEND_KEYS, type Spend } from "../../reducers/usage.ts";
import { toLogEntry } from "./facts.ts";
import type { Store } from "./store.ts";

/** A fork copies one path. This adds what its goals had spent in the source beyond that path. */
export function carrySpend(store: Store, source: readonly SessionEntry[]): void {
  const sourceLedger = new Ledger();
  for (const entry of source) sourceLedger.add(toLogEntry(entry));
  const beyond = (goalId: string): [string, Spend] => {
    const spend = { ...sourceLedger.spendOf(goalId) };
    for (const key of SPEND_KEYS) spend[key] = Math.max(0, spend[key] - store.ledger.spendOf(goalId)[key]);
    return [goalId, spend];
  };
  store.dispatch({ type: "carrySpend", spend: new Map(store.ledger.goalIds.map(beyond)) });
}
