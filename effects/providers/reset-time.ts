// When a provider says that its limit ends, in all the ways that they say it.

/** Keeps a provider that says "retry at once" from being asked in a tight loop. */
const MIN_STATED_MS = 1000;
const DAY_MS = 24 * 3_600_000;
const UNIT_MS: Record<string, number> = { ms: 1, mil: 1, s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS };

const PART = String.raw`([\d.]+) ?(ms|millis\w*|s(?:ec\w*)?|m(?:in\w*)?|h(?:ours?|rs?)?|d(?:ays?)?)(?![a-z])`;
const DELAY = new RegExp(
  String.raw`(?:(?:again|retry|resets?) (?:in|after)|requested|please wait|retryDelay\W*) ?~?((?:${PART}(?:,? (?:and )?)?)+)`,
  "i",
);
const DATE = String.raw`(?<iso>\d{4}-\d\d-\d\d)(?:T| at | )|(?<day>[a-z]{3,9} \d\d?)(?:st|nd|rd|th)?,? (?:(?<year>\d{4}),? )?(?:at )?`;
const TIME = String.raw`(?<hour>\d\d?)(?::(?<minute>\d\d)(?::(?<second>\d\d)(?:\.\d+)?)?)? ?(?:(?<half>[ap])\.?m\b\.?|(?<=:\d\d(?:\.\d+)? ?))`;
const ZONE = String.raw`(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|(?:Z|UTC|GMT|[ECMP][SD]T)\b|\w+/[\w/]+`;
const MOMENT = new RegExp(
  String.raw`(?:(?:resets?|again|access|until|retry)(?: at| on| after)?|将在) (?:${DATE})?${TIME}(?: ?\(?(?<zone>${ZONE}))?`,
  "i",
);

function delayIn(text: string): number {
  const parts = [...(DELAY.exec(text)?.[1] ?? "").toLowerCase().matchAll(new RegExp(PART, "g"))];
  const msOf = (unit: string): number => UNIT_MS[unit.slice(0, 3)] ?? UNIT_MS[unit.charAt(0)] ?? 0;
  return parts.length > 0
    ? parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * msOf(unit), 0)
    : Number.NaN;
}

/** How far a zone is ahead of UTC. Without one it is the user's. */
function offsetOf(zone: string | undefined, now: number): number {
  if (zone && !zone.includes("/")) return -Date.parse(`Jan 1 1970 00:00 ${zone.replace(/^(?=[+-])/, "UTC")}`);
  try {
    return Date.parse(`${new Date(now).toLocaleString("sv", { timeZone: zone })}Z`) - Math.floor(now / 1000) * 1000;
  } catch {
    return Number.NaN;
  }
}

/** The time until a clock time, with or without its date. */
function momentIn(text: string, now: number): number {
  const { iso, day, year, hour, minute = 0, second = 0, half, zone } = MOMENT.exec(text)?.groups ?? {};
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hour);
  const sinceMidnight = ((hours * 60 + Number(minute)) * 60 + Number(second)) * 1000;
  // Z.ai means China's time, and does not say so. The earlier reading costs one request if it is wrong.
  const offsets = (!zone && /\b13(08|10)\b/.test(text) ? ["+08:00", zone] : [zone]).map((one) => offsetOf(one, now));
  const waits = offsets.flatMap((offset) => {
    const thisYear = new Date(now).getUTCFullYear();
    const today = Math.floor((now + offset) / DAY_MS) * DAY_MS;
    const named = (year ? [year] : [thisYear, thisYear + 1]).map((one) => Date.parse(`${day} ${one} UTC`));
    const [first = 0, next] = (iso ? [Date.parse(iso)] : day ? named : [today, today + DAY_MS]).map(
      (midnight) => midnight + sinceMidnight - offset - now,
    );
    // A time that has only just passed is not the next day's or year's.
    return first > 0 ? [first] : first < (day ? -30 * DAY_MS : -3_600_000) && next ? [next] : [];
  });
  return Math.min(...waits);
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
    momentIn(text, now),
    isLimit ? epochIn(reset, now) : Number.NaN,
  ].find(Number.isFinite);
  return stated === undefined ? undefined : Math.max(MIN_STATED_MS, Math.ceil(stated));
}
