import { expect, test } from "vitest";
import { errorEventOf, faultOf } from "../../effects/providers/fault.ts";

const NOW = Date.parse("2027-01-02T12:00:00Z");
const [MINUTE, HOUR] = [60_000, 3_600_000];
const limit = (retryAfterMs) => ({ kind: "rateLimit", retryAfterMs });
const anthropic = (status, type, message) => `${status} ${JSON.stringify({ type: "error", error: { type, message } })}`;
const gemini = (message, retryDelay) =>
  JSON.stringify({
    error: { message: JSON.stringify({ code: 429, message, status: "RESOURCE_EXHAUSTED", details: [{ retryDelay }] }) },
  });

test.each([
  ["429 Too Many Requests", limit(7000), { headers: { "retry-after": "7" } }],
  ["rate limit", limit(1000), { headers: { "retry-after": "0" } }],
  ["rate limit", limit(HOUR), { headers: { "retry-after": "Sat, 02 Jan 2027 13:00:00 GMT" } }],
  ["Rate limit reached. Please try again in 1.5s.", limit(1500)],
  ["Rate limit reached on requests per day. Please try again in 1h2m3s.", limit(HOUR + 123_000)],
  ["Server requested 120s retry delay (max: 60s). 429", limit(120_000)],
  ["You have hit your ChatGPT usage limit (plus plan). Try again in ~90 min.", limit(90 * MINUTE)],
  ["You've hit your usage limit. Try again in 2 days 3 hours.", limit(51 * HOUR)],
  ["Codex error: The usage limit has been reached", limit(9000), { event: '{"error":{"resets_in_seconds":9}}' }],
  ["Codex error: usage_limit_reached", limit(HOUR), { event: `{"error":{"resets_at":${(NOW + HOUR) / 1000}}}` }],
  ["429 subscription_sharing_usage_limit_exceeded", limit(undefined)],
  ["429 GoUsageLimitError", limit(undefined)],
  [
    '429 {"code":"1308","message":"Usage limit reached for 5 hour. Your limit will reset at 2027-01-02 22:00:00"}',
    limit(2 * HOUR),
  ],
  ["You've hit your limit · resets 2:10pm (America/Sao_Paulo)", limit(5 * HOUR + 10 * MINUTE)],
  [
    anthropic(
      400,
      "invalid_request_error",
      "You have reached your specified API usage limits. You will regain access on 2027-01-03 at 00:00 UTC.",
    ),
    limit(12 * HOUR),
  ],
  [
    anthropic(429, "rate_limit_error", "This request would exceed your account's rate limit."),
    limit(5 * HOUR),
    {
      headers: {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": `${(NOW + 5 * HOUR) / 1000}`,
      },
    },
  ],
  ["429 Rate limit exceeded: free-models-per-day", limit(HOUR), { headers: { "x-ratelimit-reset": `${NOW + HOUR}` } }],
  [gemini("Check your plan and billing details.", "43s"), limit(43_000)],
  ["429 Tokens per minute limit exceeded - too many tokens processed.", limit(undefined)],
  ["You've hit your session limit · resets 5pm (UTC)", limit(5 * HOUR)],
  ...Object.entries({
    "resets at 17:00:00 UTC": 5,
    "resets at 5:00 p.m. UTC": 5,
    "resets at 11am UTC-2": 1,
    "resets at 9am UTC": 21,
    "resets at 17:00 +02:00": 3,
    "resets at 2027-01-02 22:00:00 +0800": 2,
    "resets at 2027-01-02T14:00:00.000Z": 2,
    "resets at 5pm PST": 13,
    "Try again at Jan 5th, 2027 3:00 PM UTC": 75,
    "resets Jan 5, 3pm (Europe/Paris)": 74,
    "Please wait 36000 seconds before retrying": 10,
  }).map(([text, hours]) => [`usage limit: ${text}`, limit(hours * HOUR)]),
  [
    "prompt is too long",
    limit(undefined),
    { compaction: "Context overflow recovery failed: Summarization failed: 429 rate limit" },
  ],
  ["429: Rate limit reached (TPM). Try again in 6.75s. See https://console.groq.com/settings/billing", limit(6750)],
  ["Rate limit reached. Add a payment method at https://platform.openai.com/account/billing.", limit(undefined)],
  ["429: Slow down, or set up billing.", limit(7000), { headers: { "retry-after": "7" } }],
  ["Slow down.", limit(undefined), { status: 429 }],
  ["Bad gateway", { kind: "transient" }, { status: 502 }],
  ["Provider disconnected unexpectedly", { kind: "transient" }, { status: 200 }],
  ...[502, "server_error"].map((code) => [
    "Sorry!",
    { kind: "transient" },
    { event: errorEventOf({ error: { code } }) },
  ]),
  ["No such field.", { kind: "other" }, { status: 200, event: errorEventOf({ error: { code: "bad_field" } }) }],
  ["Output data may contain inappropriate content.", { kind: "other" }, { status: 200 }],
  ["Provider finish_reason: odd", { kind: "other" }, { status: 200 }, "odd"],
  ["Failed to parse tool call arguments as JSON", { kind: "malformed" }, { status: 200 }],
  ["Tool call validation failed: attempted to call tool 'search'", { kind: "malformed" }, { status: 200 }],
  ["Output blocked by guardrail", { kind: "other" }, { status: 200 }],
  ["Input exceeds 512 tokens", { kind: "other" }],
  ["429 Token budget exceeded for this minute. Try again in 20s", limit(20_000)],
  ["Who are you?", { kind: "unavailable" }, { status: 401 }],
  ["Throttling error: Too many tokens, please wait before trying again.", limit(undefined)],
  ...[
    anthropic(529, "overloaded_error", "Overloaded"),
    "fetch failed",
    "529 status code (no body)",
    "connect ECONNREFUSED",
    "WebSocket closed 1006",
    "522 error code: 522",
    '498: {"message":"Flex tier capacity exceeded."}',
    '{"error":{"code":499,"message":"The operation was cancelled."}}',
    "Incomplete JSON segment at the end",
    "Error reading response: malformed server-sent event JSON.",
    "Provider finish_reason: insufficient_system_resource",
  ].map((text) => [text, { kind: "transient", retryAfterMs: undefined }]),
  ["Provider stopped with: MALFORMED_FUNCTION_CALL", { kind: "malformed" }],
  ...[
    anthropic(401, "authentication_error", "invalid x-api-key"),
    anthropic(400, "invalid_request_error", "You're out of extra usage."),
    anthropic(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    anthropic(429, "rate_limit_error", "Extra usage is required for long context requests."),
    "429 insufficient_quota",
    "429: You exceeded your current quota, please check your plan and billing details.",
    "400: Budget has been exceeded! Current cost: 10.2, Max budget: 10.0",
    "429: Budget has been exceeded! Current cost: 10.2, Max budget: 10.0",
    "400: This organization has been disabled.",
    "402 Insufficient credits",
    "401 Provider returned error: invalid x-api-key",
    gemini("Your prepayment credits are depleted.", "9s"),
    "ExpiredTokenException: The security token is too old",
    "429 subscription_sharing_workplace_individual_usage_limit_exceeded",
    gemini("Quota exceeded for metric: requests, limit: 0", "9s"),
    "OAuth refresh failed for anthropic",
    "The model `x` does not exist",
  ].map((text) => [text, { kind: "unavailable" }]),
  ...[
    "400 messages must alternate",
    "400 Provider returned error\nThe moon is in the wrong house.",
    anthropic(400, "invalid_request_error", "messages.502.content.0: unexpected `tool_use_id`"),
    "I cannot help to gain unauthorized access to that author's system.",
    "429 Request too large for gpt-5.4 on tokens per min (TPM): Limit 30000, Requested 45000.",
    "400 Provider returned error\nprompt is too long: 250000 tokens > 200000 maximum",
    "The moon is in the wrong house.",
  ].map((text) => [text, { kind: "other" }]),
  ["It asks for an API key and a credential.", { kind: "other" }, {}, "refusal"],
])("%s", (errorMessage, expected, clues = {}, rawStopReason = undefined) => {
  const response = { role: "assistant", stopReason: "error", rawStopReason, errorMessage, content: [] };
  expect(faultOf(response, clues, NOW)).toMatchObject(expected);
});
