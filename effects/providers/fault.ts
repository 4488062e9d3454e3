import { type AssistantMessage, isRetryableAssistantError } from "@earendil-works/pi-ai";
import type { Fault } from "../../machines/decision.ts";

const RATE_LIMIT = /rate.?limit|too many requests|\b429\b|throttl/i;
const UNAVAILABLE =
  /\b40[1-4]\b|auth|api.?key|credential|forbidden|quota|billing|balance|credit|usage.?limit|allowance|model.{0,60}(not found|not exist|not available|unavailable|not supported)|unknown model/i;
const STATED_WAIT =
  /(?:try again|retry|resets?) (?:in|after) ~?([\d.]+) ?(ms|s|m|h)|requested ([\d.]+)(s) retry delay/i;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Keeps a provider that says "retry at once" from being asked in a tight loop. */
const MIN_STATED_MS = 1000;

function statedWaitMs(message: string, headers: Record<string, string>): number | undefined {
  const header = headers["retry-after"] ?? "";
  const [amount, unit = ""] = STATED_WAIT.exec(message)?.slice(1).filter(Boolean) ?? [];
  const stated = [
    Number.parseFloat(headers["retry-after-ms"] ?? ""),
    header ? Number(header) * 1000 : Number.NaN,
    Date.parse(header) - Date.now(),
    Number(amount) * (UNIT_MS[unit.toLowerCase()] ?? Number.NaN),
  ].find(Number.isFinite);
  return stated === undefined ? undefined : Math.max(MIN_STATED_MS, Math.ceil(stated));
}

/** Classifies a failed response. What is worth retrying is Pi's judgement, plus any limit that names its end. */
export function faultOf(response: AssistantMessage, headers: Record<string, string>): Fault {
  const message = response.errorMessage ?? "The provider failed without a message.";
  const retryAfterMs = statedWaitMs(message, headers);
  if (isRetryableAssistantError(response)) {
    return { kind: RATE_LIMIT.test(message) ? "rateLimit" : "transient", message, retryAfterMs };
  }
  if (retryAfterMs !== undefined && /limit|quota/i.test(message)) return { kind: "rateLimit", message, retryAfterMs };
  return { kind: UNAVAILABLE.test(message) ? "unavailable" : "other", message };
}
