import { MAX_DELAY_MS } from "./clock.ts";
import type { Settings } from "./settings.ts";

/** Reads one value, or says what it should have been. */
class Rule {
  readonly expected: string;
  readonly read: (value: unknown) => unknown;

  constructor(expected: string, read: (value: unknown) => unknown) {
    this.expected = expected;
    this.read = read;
  }
}

/** The key `*` stands for any name. */
interface Group {
  [key: string]: Rule | Group;
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const isText = (value: unknown): value is string => typeof value === "string" && value.trim() !== "";
const number = (expected: string, fits: (value: number) => boolean): Rule =>
  new Rule(expected, (value) => (typeof value === "number" && fits(value) ? value : undefined));
const oneOf = (...words: string[]): Rule =>
  new Rule(`one of ${words.join(", ")}`, (value) => words.find((word) => word === String(value).toLowerCase()));

const flag = new Rule("true or false", (value) => (typeof value === "boolean" ? value : undefined));
const text = new Rule("text", (value) => (isText(value) ? value.trim() : undefined));
const list = new Rule("a list of texts", (value) =>
  Array.isArray(value) && value.every(isText) ? value.map((item) => item.trim()) : undefined,
);
const count = number("a whole number above 0", (value) => Number.isInteger(value) && value > 0);
const countOrZero = number("a whole number, 0 or more", (value) => Number.isInteger(value) && value >= 0);

/** Node fires a longer timer at once, and 24 days is as good as for ever. */
const duration = new Rule(count.expected, (value) => count.read(value) && Math.min(Number(value), MAX_DELAY_MS));

const RULES: Group = {
  goal: { verifyTimeoutMs: duration, dialogTimeoutMs: duration },
  threads: {
    delegation: oneOf("auto", "when-asked", "off"),
    maxConcurrency: count,
    maxTasksPerCall: count,
    maxQueued: count,
    deadlineMs: count,
    stopGraceMs: count,
    maxTokens: count,
    maxCost: number("an amount above 0", (value) => value > 0),
    roleDirs: list,
    worktreeSetup: text,
    defaultModel: text,
    fallbackModels: list,
    allowedModels: list,
    allowExpensiveModels: flag,
    defaultTools: list,
    inheritToolLimits: flag,
    extensions: list,
    toolExtensions: { "*": text },
    reportBatchMs: countOrZero,
    maxReportChars: count,
    maxBatchBytes: count,
    progress: { afterMs: countOrZero, afterTokens: countOrZero, minTurns: countOrZero, cooldownMs: countOrZero },
    roles: {
      "*": {
        disabled: flag,
        model: text,
        fallbackModels: list,
        thinking: oneOf("inherit", "off", "minimal", "low", "medium", "high", "xhigh", "max"),
        tools: list,
        timeoutMs: count,
      },
    },
  },
  compaction: { percentLeft: number("a number from 0 to 90", (value) => value >= 0 && value <= 90) },
  ui: {
    header: flag,
    theme: flag,
    activity: flag,
    editor: flag,
    footer: flag,
    widget: flag,
    panelKey: new Rule("a key such as ctrl+shift+s, or false", (value) =>
      value === false ? false : isText(value) ? value.trim().toLowerCase() : undefined,
    ),
  },
  concise: flag,
  question: flag,
};

/** Keys whose default allows more than the user may have meant to. */
const RESTRICTION =
  /^weft(\.threads(\.(delegation|allowedModels|defaultTools|maxTokens|maxCost|roles(\.[^.]+(\.(disabled|tools|model))?)?))?)?$/;

const MISSPELT_RESTRICTION = /^(allowed|max.?(cost|tokens?)$|disable|(default.?)?tools?$)/i;

/** Lays what the user wrote over the defaults, key by key, so that one mistake costs one key. */
export function parseSettings(written: unknown, defaults: Settings): Settings {
  const problems: string[] = [];
  const brokenRestrictions: string[] = [];

  function reject(path: string, expected: string, value: unknown): void {
    const problem = `Setting ${path} must be ${expected}, not ${JSON.stringify(value).slice(0, 80)}.`;
    problems.push(problem);
    if (RESTRICTION.test(path)) brokenRestrictions.push(problem);
  }

  function read(rule: Rule | Group, value: unknown, fallback: unknown, path: string): unknown {
    if (value === null) return fallback;
    if (rule instanceof Rule) {
      const accepted = rule.read(value);
      if (accepted === undefined) reject(path, rule.expected, value);
      return accepted ?? fallback;
    }
    if (path === "weft.threads.progress" && typeof value === "boolean") return value && fallback;
    if (!isObject(value)) {
      reject(path, "an object", value);
      return fallback;
    }
    const merged = new Map(Object.entries(isObject(fallback) ? fallback : {}));
    for (const [spelling, inner] of Object.entries(value)) {
      const known = Object.keys(rule).find((key) => key.toLowerCase() === spelling.toLowerCase());
      const key = known ?? spelling;
      const innerRule = rule[known ?? "*"];
      if (!innerRule) {
        const problem = `Unknown setting ${path}.${spelling}. Known here: ${Object.keys(rule).join(", ")}.`;
        problems.push(problem);
        if (MISSPELT_RESTRICTION.test(spelling)) brokenRestrictions.push(problem);
        continue;
      }
      const accepted = read(innerRule, inner, merged.get(key), `${path}.${key}`);
      if (accepted !== undefined) merged.set(key, accepted);
    }
    return Object.fromEntries(merged);
  }

  return { ...(read(RULES, written, defaults, "weft") as Settings), problems, brokenRestrictions };
}
