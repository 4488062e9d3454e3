import { MAX_DELAY_MS } from "../os/clock.ts";
import { defaultsOf, type Group, isSetting, type Kind, SETTINGS, type Setting, type Settings } from "./schema.ts";

/** Reads one value. It yields `undefined` for one that is not what is `expected`. */
interface Reader {
  expected: string;
  read(value: unknown): unknown;
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const isText = (value: unknown): value is string => typeof value === "string" && value.trim() !== "";

const number = (expected: string, fits: (value: number) => boolean): Reader => ({
  expected,
  read: (value) => (typeof value === "number" && fits(value) ? value : undefined),
});
const count = number("a whole number above 0", (value) => Number.isInteger(value) && value > 0);

const READERS: Record<Extract<Kind, string>, Reader> = {
  flag: { expected: "true or false", read: (value) => (typeof value === "boolean" ? value : undefined) },
  text: { expected: "text", read: (value) => (isText(value) ? value.trim() : undefined) },
  list: {
    expected: "a list of texts",
    read: (value) => (Array.isArray(value) && value.every(isText) ? value.map((item) => item.trim()) : undefined),
  },
  count,
  countOrZero: number("a whole number, 0 or more", (value) => Number.isInteger(value) && value >= 0),
  // Node fires a longer timer at once, and 24 days is as good as for ever.
  durationMs: { ...count, read: (value) => count.read(value) && Math.min(Number(value), MAX_DELAY_MS) },
  amount: number("an amount above 0", (value) => value > 0),
  percent: number("a number from 0 to 90", (value) => value >= 0 && value <= 90),
  key: {
    expected: "a key such as ctrl+shift+s, or false",
    read: (value) => (value === false ? false : isText(value) ? value.trim().toLowerCase() : undefined),
  },
};

const readerOf = (kind: Kind): Reader =>
  typeof kind === "string"
    ? READERS[kind]
    : {
        expected: `one of ${kind.join(", ")}`,
        read: (value) => kind.find((word) => word === String(value).toLowerCase()),
      };

const restricts = (node: Setting | Group): boolean =>
  isSetting(node) ? node.restricts === true : Object.values(node).some(restricts);

/** These are tried on whole paths, so that a dotted or a misplaced key counts too. */
const MISSPELT_RESTRICTION =
  /\.(allowed[^.]*|max.?(cost|tokens?)|disable[^.]*|(default.?)?tools?|delegation)$|\.threads?\.(limit|budget)|\.roles?\..+\.[^.]*(tools?|enable|exclude|allow|deny|read.?only|write|access|permission|sandbox)/i;
const GOAL_LIMIT = /^weft\.(goals?\.(limit|max|budget)|limit|budget|max.?(cost|token|turn|time))/i;

/** JSON has no comments, so people mark a key instead. */
const SET_ASIDE = /^(\/\/|[#_])/;

/** The path of a key, and those of all the keys in its value. */
const pathsOf = (path: string, value: unknown): string[] => [
  path,
  ...Object.entries(isObject(value) ? value : {}).flatMap(([key, inner]) => pathsOf(`${path}.${key}`, inner)),
];

/** Lays what the user wrote over the defaults, key by key, so that one mistake costs one key. */
export function parseSettings(written: unknown): Settings {
  const problems: string[] = [];
  const brokenRestrictions: string[] = [];

  const brokenLimits: string[] = [];
  function complain(paths: string[], problem: string, isRestriction: boolean): void {
    problems.push(problem);
    if (paths.some((path) => GOAL_LIMIT.test(path))) brokenLimits.push(problem);
    if (isRestriction) brokenRestrictions.push(problem);
  }

  function read(node: Setting | Group, value: unknown, path: string): unknown {
    const reject = (expected: string): unknown => {
      complain(
        [path],
        `Setting ${path} must be ${expected}, not ${JSON.stringify(value).slice(0, 80)}.`,
        restricts(node),
      );
      return defaultsOf(node);
    };
    if (value === null) return defaultsOf(node);
    if (isSetting(node)) return readerOf(node.kind).read(value) ?? reject(readerOf(node.kind).expected);
    if (typeof value === "boolean" && "enabled" in node) return read(node, { enabled: value }, path);
    if (!isObject(value)) return reject("an object");
    const merged = new Map(Object.entries(Object(defaultsOf(node))));
    for (const [spelling, inner] of Object.entries(value)) {
      const known = Object.keys(node).find((key) => key.toLowerCase() === spelling.toLowerCase());
      const key = known ?? spelling;
      const innerNode = node[known ?? "*"];
      const accepted = innerNode && read(innerNode, inner, `${path}.${key}`);
      if (accepted !== undefined) merged.set(key, accepted);
      if (innerNode) continue;
      const problem = `Unknown setting ${path}.${spelling}. Known here: ${Object.keys(node).join(", ")}.`;
      const paths = SET_ASIDE.test(spelling) ? [] : pathsOf(`${path}.${spelling}`, inner);
      complain(
        paths,
        problem,
        paths.some((one) => MISSPELT_RESTRICTION.test(one)),
      );
    }
    return Object.fromEntries(merged);
  }

  return { ...(read(SETTINGS, written, "weft") as Settings), problems, brokenRestrictions, brokenLimits };
}
