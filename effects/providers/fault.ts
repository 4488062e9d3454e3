import {
  type AssistantMessage,
  isContextOverflow,
  isRetryableAssistantError,
  type SimpleStreamOptions,
} from "@earendil-works/pi-ai";
import type { Fault } from "../../machines/decision.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip } from "../../reducers/text.ts";
import { statedWaitMs } from "./reset-time.ts";

/** What came with a response and is missing from its error message. It is plain data, so that a relay can pass it on. */
export interface Clues {
  status?: number;
  headers?: Record<string, string>;
  /** The stream's error event, as JSON. */
  event?: string;
  /** Why the compaction failed that was to cure an overflow. */
  compaction?: string;
}

/** Codex's WebSocket has no headers, and says when its limit resets only in such an event. */
export const errorEventOf = (data: unknown): string | undefined =>
  /^(error|response\.failed)$/.test(Object(data).type) || Object(data).error
    ? clip(JSON.stringify(data), LIMITS.evidenceChars)
    : undefined;

interface Evidence {
  /** The message and the error event. */
  text: string;
  event: string;
  status: number;
  waitMs: number | undefined;
}

type Test = RegExp | ((response: AssistantMessage, evidence: Evidence) => boolean);

/** A link's words say nothing of the error: rate limits point to billing pages. */
const withoutLinks = (text: string): string => text.replace(/https?:\/\/[^\s"\\]+/g, "link");

/** Gemini's adapter reports no status, and a stream that began with 200 may name another. */
const WRITTEN_STATUS =
  /^\W*(?:(?:\w+ ){0,3}\(|(?:\w+ ){0,2}(?:error|status|http):? )?([45]\d\d)\b|"code"\W+([45]\d\d)\b/i;

/** The request was accepted, and its stream broke off. OpenAI's SDK throws at an error chunk before anybody sees its code. */
const brokeOff: Test = ({ rawStopReason }, { text, status }) =>
  status === 200 && !rawStopReason && /server had an error|upstream|disconnect|try again|retry/i.test(text);

const ACCOUNT_STOPPED =
  /budget.{0,20}exceeded|exceeded.?budget|(organization|account).{0,40}(disabled|suspended|deactivated)/i;

const THROTTLED = /rate.?limit|too many requests|\b429\b|throttl|rate increased/i;

/** The request itself is at fault, whatever words the provider has for that. */
const REJECTED = /^\W*(\w+ ){0,3}\(?4(0[0-7]|1\d|22)\b(?!.*(overloaded|capacity|try again later))/is;

/** The first row that fits decides. Where pi-ai has a classifier it is used; the patterns cover what it lumps together. */
const FAULTS: ReadonlyArray<[Fault["kind"], Test]> = [
  // Cerebras words this so that it passes for an overflow.
  ["rateLimit", /tokens per (minute|hour|day) limit exceeded/i],
  // Pi has compacted already, if that could help.
  ["other", (response) => isContextOverflow(response)],
  // One request that is larger than a minute's allowance.
  ["other", /request too large/i],
  // A refusal's explanation may hold any word.
  [
    "other",
    ({ rawStopReason = "" }) =>
      /^(refusal|sensitive|safety|prohibited_content|content_filter|blocklist|spii)$/i.test(rawStopReason),
  ],
  ["other", /content.?(filter|policy)|usage polic|invalid_prompt/i],
  [
    "malformed",
    /malformed.?(function.?call|tool)|unexpected_tool_call|tool_use_failed|pars(e|ing) tool call|tool call validation/i,
  ],
  // Money, or a plan that lacks the model. Time mends neither.
  [
    "unavailable",
    /insufficient.?(quota|balance|credits?|funds)|credit balance|extra usage|out of budget|usage_not_included|workplace_individual|\blimit: 0\b|not available on the .* plan|credits are depleted|spending (cap|limit)|all available credits|"code"\W+(1113|1309|1311)\b|^402\b/i,
  ],
  ["unavailable", (_, { text, waitMs }) => waitMs === undefined && ACCOUNT_STOPPED.test(text)],
  // A plan's allowance, which pi-ai does not retry because it takes hours.
  [
    "rateLimit",
    /usage.?limit|hit your (\w+ )?limit|hour limit|"code"\W+13(08|10)\b|resource.?exhausted|quota exceeded|allowance|reached today's/i,
  ],
  ["rateLimit", (response) => isRetryableAssistantError(response) && THROTTLED.test(response.errorMessage ?? "")],
  // It names its end, whatever it says about billing.
  ["rateLimit", (_, { status, waitMs }) => status === 429 && waitMs !== undefined],
  ["transient", (response) => isRetryableAssistantError(response) && !REJECTED.test(response.errorMessage ?? "")],
  ["transient", (_, { status, event }) => status === 408 || status >= 498 || /"server_error"/.test(event)],
  ["transient", /incomplete JSON segment|malformed server-sent event|insufficient_system_resource/i],
  [
    "unavailable",
    /^\W*(\w+ ){0,3}\(?40[134]\b|"code"\W+40[134]\b|^unauthorized|authentication|oauth|api.?key|credential|token.{0,20}(expired|revoked)|not configured|billing|quota|model.{0,60}(not found|not exist|not available|unavailable|not supported)|unknown model|ExpiredToken|AccessDenied|model identifier is invalid|not a valid model/i,
  ],
  ["unavailable", (_, { status }) => status >= 401 && status <= 404],
  ["rateLimit", (_, { status }) => status === 429],
  ["transient", brokeOff],
];

/** Classifies a failed response. What no row knows is `other`, which is never retried. */
export function faultOf(
  response: AssistantMessage,
  { status = 0, headers = {}, event = "", compaction }: Clues,
  now: number,
): Fault {
  const ofSummary =
    compaction && faultOf({ ...response, errorMessage: compaction.replace(/^(.{0,40}? failed: )+/, "") }, {}, now);
  if (ofSummary && ofSummary.kind !== "other") return ofSummary;
  const message = response.errorMessage ?? "The provider failed without a message.";
  const text = withoutLinks(`${message} ${event}`);
  const [, leading, coded] = WRITTEN_STATUS.exec(text) ?? [];
  const evidence = {
    text,
    event,
    status: status >= 400 ? status : Number(leading ?? coded ?? status),
    waitMs: statedWaitMs(text, headers, false, now),
  };
  const plain = { ...response, errorMessage: withoutLinks(message) };
  const [kind = "other"] =
    FAULTS.find(([, test]) => (test instanceof RegExp ? test.test(text) : test(plain, evidence))) ?? [];
  const passes = kind === "rateLimit" || kind === "transient";
  return { kind, message, retryAfterMs: passes ? statedWaitMs(text, headers, kind === "rateLimit", now) : undefined };
}

/** The options of a request that also notes its clues. */
export const gatherClues = (options: SimpleStreamOptions, clues: Clues): SimpleStreamOptions => ({
  ...options,
  onResponse(response, model) {
    clues.status = response.status;
    clues.headers = response.headers;
    return options.onResponse?.(response, model);
  },
  onProviderStreamEvent(data, model) {
    clues.event ??= errorEventOf(data);
    return options.onProviderStreamEvent?.(data, model);
  },
});
