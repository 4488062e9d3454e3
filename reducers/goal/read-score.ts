export interface Reading {
  value: number;
  unit: string;
}

const NUMBER = String.raw`[-+]?(?:[1-9]\d{0,2}(?:[,_]\d{3})+(?:\.\d+)?|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)`;
const LINE = new RegExp(String.raw`^(?:METRIC\s+)?(?:[\p{L}_][^=:]*[=:]\s*)?(${NUMBER})\s*([\p{L}%/].*)?$`, "iu");
const MAX_LINE_CHARS = 200;

/** Tools that print for people switch between these as the number grows. */
const SCALES: ReadonlyArray<Record<string, number>> = [
  { ns: 1e-6, µs: 1e-3, μs: 1e-3, us: 1e-3, ms: 1, s: 1e3, sec: 1e3, second: 1e3, min: 6e4 },
  { b: 1, byte: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 },
];

/** The number that a line is, with its unit. A line with two numbers is none, since either may be meant. */
export function readScore(line: string): Reading | undefined {
  const [, digits, unit = ""] = (line.length <= MAX_LINE_CHARS && LINE.exec(line.trim())) || [];
  const value = Number(digits?.replace(/[,_]/g, ""));
  return Number.isFinite(value) &&
    !/[\s,(]\d|^\p{L}+\d[^./]*$/u.test(unit) &&
    !/^\W*(\w*error|fatal|exception):/i.test(line)
    ? { value, unit }
    : undefined;
}

/** Its value in another unit, if the two can be compared. */
export function inUnit({ value, unit }: Reading, wanted: string): number | undefined {
  const [from = "", to = ""] = [unit, wanted].map((name) => name.toLowerCase().replace(/(?<=\p{L}{3})s$/u, ""));
  if (from === to) return value;
  const scale = SCALES.find((units) => Object.hasOwn(units, from) && Object.hasOwn(units, to));
  return scale && Number(((value * (scale[from] ?? 1)) / (scale[to] ?? 1)).toPrecision(15));
}
