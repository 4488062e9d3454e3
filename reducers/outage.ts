import { LIMITS } from "./limits.ts";

/** Failures of a provider in a row. */
export interface Outage {
  /** When it began or, if the provider named a long wait, when that ends. */
  readonly since: number;
  readonly failures: number;
  /** How many of them were of each kind. */
  readonly kinds: Readonly<Record<string, number>>;
  readonly waitMs: number;
}

export function withFailure(
  outage: Outage | undefined,
  { at, until, failures, fault = "" }: { at: number; until: number; failures: number; fault?: string },
): Outage {
  const { since = at, kinds = {} } = (failures > 1 && outage) || {};
  const waitMs = until - at;
  return {
    since: waitMs > LIMITS.backOffMaxMs ? until : since,
    failures,
    kinds: { ...kinds, [fault]: (kinds[fault] ?? 0) + 1 },
    waitMs,
  };
}
