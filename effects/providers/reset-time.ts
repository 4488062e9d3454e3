// When a provider says that its limit ends, in all the ways that they say it.

/** Keeps a provider that says "retry at once" from being asked in a tight loop. */
const MIN_STATED_MS = 1000;
const DAY_MS = 24 * 3_600_000;
const UNIT_MS: Record<string, number> = { ms: 1, mil: 1, s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS };

const PART = String.raw`([\d.]+) ?(ms|millis\w*|s(?:ec\w*)?|m(?:in\w*)?|h(?:ours?|rs?)?|d(?:ays?)?)(?![a-z])`;
const DELAY = new RegExp(
  String.raw`(?:(?:again|retry|resets?) (?:in|after)|requested|retryDelay\W*) ?~?((?:${PART}(?:,? (?:and )?)?)+)`,
  "i",
);
const AT = "(?:resets?|again|access|until|retry)(?: at| on| after)? ";
const DATE_TIME = new RegExp(
  String.raw`${AT}(\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::[\d.]*\d)?) ?(Z|UTC|GMT|[+-]\d\d:\d\d)?`,
  "i",
);
const TIME_OF_DAY = new RegExp(
  String.raw`${AT}(\d\d?)(?::(\d\d))? ?([ap]m|(?<=:\d\d ?))(?: ?\(?(UTC|\w+/[\w/]+))?`,
  "i",
);

function delayIn(text: string): number {
  const parts = [...(DELAY.exec(text)?.[1] ?? "").toLowerCase().matchAll(new RegExp(PART, "g"))];
  const msOf = (unit: string): number => UNIT_MS[unit.slice(0, 3)] ?? UNIT_MS[unit.charAt(0)] ?? 0;
  return parts.length > 0
    ? parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * msOf(unit), 0)
    : Number.NaN;
}

/** Without a zone it is the user's or, from Z.ai, China's. The earlier reading costs one request if it is wrong. */
function dateIn(text: string, now: number): number {
  const [, date, time, zone] = DATE_TIME.exec(text) ?? [];
  const zones = zone ? [zone.replace(/utc|gmt/i, "Z")] : /\b13(08|10)\b/.test(text) ? ["+08:00", ""] : [""];
  return Math.min(...zones.map((one) => Date.parse(`${date}T${time}${one}`) - now).filter((ms) => ms > 0));
}

function timeOfDayIn(text: string, now: number): number {
  const [, hour, minute = 0, half = "", timeZone] = TIME_OF_DAY.exec(text) ?? [];
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "pm" ? 12 : 0) : Number(hour);
  try {
    const [h = 0, m = 0, s = 0] = new Date(now).toLocaleTimeString("en-GB", { timeZone }).split(":").map(Number);
    const ms = ((hours - h) * 3600 + (Number(minute) - m) * 60 - s) * 1000;
    // A time that has only just passed is not tomorrow's.
    return ms > 0 ? ms : ms < -3_600_000 ? ms + DAY_MS : Number.NaN;
  } catch {
    return Number.NaN;
  }
}

/** In seconds or milliseconds since 1970. */
function epochIn(written: string | undefined, now: number): number {
  const value = Number(written);
  const ms = (value > 1e12 ? value : value * 1000) - now;
  return ms > 0 ? ms : Number.NaN;
}

/** How long the provider asks to be left alone, if it says. Its reset headers come with every answer, so they count only for a limit. */
export function statedWaitMs(
  text: string,
  headers: Record<string, string>,
  isLimit: boolean,
  now: number,
): number | undefined {
  const header = headers["retry-after"] ?? "";
  const reset =
    headers["anthropic-ratelimit-unified-status"] === "rejected"
      ? headers["anthropic-ratelimit-unified-reset"]
      : headers["x-ratelimit-reset"];
  const stated = [
    Number.parseFloat(headers["retry-after-ms"] ?? ""),
    header ? Number(header) * 1000 : Number.NaN,
    Date.parse(header) - now,
    Number(/resets_in_seconds\W+(\d+)/.exec(text)?.[1]) * 1000,
    epochIn(/(?:resets_at\W+|reached\|)(\d{10,13})/.exec(text)?.[1], now),
    delayIn(text),
    dateIn(text, now),
    timeOfDayIn(text, now),
    isLimit ? epochIn(reset, now) : Number.NaN,
  ].find(Number.isFinite);
  return stated === undefined ? undefined : Math.max(MIN_STATED_MS, Math.ceil(stated));
}
