import { LIMITS } from "../reducers/limits.ts";
import type { Fault } from "./decision.ts";

/** A provider that keeps naming short waits is believed this often. */
const TRUSTED_FAILURES = 3;

/**
 * When to ask again after this many failures in a row, of which the first was at `since` and `tries` were of this kind.
 * It is `undefined` once the outage has gone on for too long.
 */
export function retryTime(
  { kind, retryAfterMs }: Fault,
  { failures, tries, since, firstMs }: { failures: number; tries: number; since: number; firstMs: number },
  now: number,
): number | undefined {
  const doubled = (times: number): number => Math.min(firstMs * 2 ** (times - 1), LIMITS.backOffMaxMs);
  if (kind === "malformed") return tries <= LIMITS.malformedRetries ? now + Math.min(firstMs, 1000) : undefined;
  if (kind !== "rateLimit" && kind !== "transient") return undefined;
  const floorMs = failures > TRUSTED_FAILURES ? doubled(failures - TRUSTED_FAILURES) : 0;
  const until = now + (retryAfterMs === undefined ? doubled(failures) : Math.max(retryAfterMs, floorMs));
  return until - since <= (retryAfterMs === undefined ? LIMITS.backOffTotalMs : LIMITS.statedBackOffTotalMs)
    ? until
    : undefined;
}
