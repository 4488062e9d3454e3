import { expect, test } from "vitest";
import { faultOf } from "../../effects/providers/fault.ts";

test.each([
  ["429 Too Many Requests", { "retry-after": "7" }, { kind: "rateLimit", retryAfterMs: 7000 }],
  ["Rate limit reached. Please try again in 1.5s.", {}, { kind: "rateLimit", retryAfterMs: 1500 }],
  ["rate limit", { "retry-after": "0" }, { retryAfterMs: 1000 }],
  ["You have hit your usage limit. Try again in ~90 min.", {}, { kind: "rateLimit", retryAfterMs: 5_400_000 }],
  ["Overloaded", {}, { kind: "transient", retryAfterMs: undefined }],
  ["fetch failed", {}, { kind: "transient" }],
  ["401 invalid x-api-key", {}, { kind: "unavailable" }],
  ["429 insufficient_quota", {}, { kind: "unavailable" }],
  ["The model `x` does not exist", {}, { kind: "unavailable" }],
  ["400 messages must alternate", {}, { kind: "other" }],
])("%s", (errorMessage, headers, expected) => {
  expect(faultOf({ role: "assistant", stopReason: "error", errorMessage, content: [] }, headers)).toMatchObject(
    expected,
  );
});
