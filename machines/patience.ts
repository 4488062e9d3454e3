import { LIMITS } from "../reducers/limits.ts";

/** Turns or responses since the last progress that only passed time. */
export interface Patience {
  readonly turns: number;
  readonly since: number;
}

/** How long to hold the next one back after this many. */
export const spacingMs = (turns: number): number =>
  turns < LIMITS.unspacedTurns
    ? 0
    : Math.min(LIMITS.spacingFirstMs * 2 ** (turns - LIMITS.unspacedTurns), LIMITS.spacingMaxMs);

/** How many more are allowed. */
export function patienceLeft(patience: Patience | undefined, now: number): number {
  if (patience && now - patience.since >= LIMITS.patienceMs) return 0;
  return LIMITS.patientTurns - (patience?.turns ?? 0);
}
