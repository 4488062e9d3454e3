import ms from "ms";
import picomatch from "picomatch";
import { type Static, type TOptional, type TSchema, Type } from "typebox";
import { formatCost, formatDuration, formatTokens } from "../text.ts";
import { Spend } from "../usage.ts";
import { readScore } from "./read-score.ts";

/** How an option is typed after `/goal`. The parser, its errors, completion and the docs all follow from this. */
export interface Flag<Value = unknown> {
  /** Without the dashes. */
  flag: string;
  meaning: string;
  /** Absent for a switch. `read` yields `undefined` for text that is not what is `expected`. */
  value?: { example: string; expected: string; read(text: string): Value | undefined };
  /** A switch that turns it off. */
  negation?: { flag: string; meaning: string };
}

interface Option<Schema extends TSchema> extends Flag<Static<Schema>> {
  schema: Schema;
  /** Its line in the goal's summary. */
  summarize(value: Static<Schema>): string;
}

const option = <Schema extends TSchema>(fields: Option<Schema>): Option<Schema> => fields;

/** A list, since a repeated flag adds to it. */
function readGlob(text: string): string[] | undefined {
  const glob = text.trim().replace(/^(\.\/)+(?=.)/, "");
  try {
    picomatch.makeRe(glob, { strictBrackets: true, debug: true });
  } catch {
    return undefined;
  }
  return /^[!~/]|(^|\/)\.\.(\/|$)/.test(glob) ? undefined : [glob];
}

function readTarget(text: string): number | undefined {
  const reading = readScore(text);
  return reading?.unit === "" ? reading.value : undefined;
}

const COMMAND = { expected: "a command, in closed quotes if it has spaces", read: (text: string) => text };
const GLOB = { expected: "a glob inside the project, with its brackets closed", read: readGlob };

/** Every option of a goal but its limits. A new one needs an entry here, and the code that acts on it. */
export const GOAL_OPTIONS = {
  verify: option({
    flag: "verify",
    meaning: "A command that must succeed before the goal completes",
    value: { ...COMMAND, example: '"npm test"' },
    schema: Type.String(),
    summarize: (command) => `Check: ${command}`,
  }),
  review: option({
    flag: "review",
    meaning: "A reviewer must approve before the goal completes",
    schema: Type.Boolean(),
    negation: { flag: "no-review", meaning: "No reviewer, not even for edits to the check" },
    summarize: (isOn) => `Review: ${isOn ? "required" : "off"}`,
  }),
  protect: option({
    flag: "protect",
    meaning: "A change to these files refuses completion. Repeatable",
    value: { ...GLOB, example: '"test/**"' },
    schema: Type.Array(Type.String()),
    summarize: (globs) => `Protected: ${globs.join(", ")}`,
  }),
  minimize: option({
    flag: "minimize",
    meaning: "A command that prints a score to lower. Changes that do not lower it are taken back",
    value: { ...COMMAND, example: '"node bench.js"' },
    schema: Type.String(),
    summarize: (command) => `Minimize: ${command}`,
  }),
  maximize: option({
    flag: "maximize",
    meaning: "Likewise, for a score to raise",
    value: { ...COMMAND, example: '"node rate.js"' },
    schema: Type.String(),
    summarize: (command) => `Maximize: ${command}`,
  }),
  target: option({
    flag: "target",
    meaning: "The score at which the goal is complete",
    value: { example: "120", expected: "a number without a unit, such as 120", read: readTarget },
    schema: Type.Number(),
    summarize: (target) => `Target: ${target}`,
  }),
  allow: option({
    flag: "allow",
    meaning: "Trials may change these files of the score or the check. Repeatable",
    value: { ...GLOB, example: '"build.js"' },
    schema: Type.Array(Type.String()),
    summarize: (globs) => `Allowed: ${globs.join(", ")}`,
  }),
};

const aboveZero = (amount: number): number | undefined => (amount > 0 && Number.isFinite(amount) ? amount : undefined);

function readCount(text: string): number | undefined {
  const [, digits = "", unit = ""] = /^(\d{1,3}(?:[,_]\d{3})+|\d+(?:\.\d+)?)([km]?)$/i.exec(text) ?? [];
  const amount = Number(digits.replace(/[,_]/g, "")) * ({ k: 1e3, m: 1e6 }[unit.toLowerCase()] ?? 1);
  return unit || Number.isInteger(amount) ? aboveZero(Math.round(amount)) : undefined;
}

function readDuration(text: string): number | undefined {
  const parts = text.match(/[\d.]+\s*[a-z]+\s*/gi) ?? [];
  if (parts.join("") !== text) return undefined;
  return aboveZero(parts.reduce((sum, part) => sum + ms(part.trim() as ms.StringValue), 0));
}

const readDollars = (text: string): number | undefined => aboveZero(Number(/^\$?(\d*\.?\d+)$/.exec(text)?.[1]));

export const GOAL_LIMITS: Record<keyof Spend, Flag<number> & { noun: string; format(amount: number): string }> = {
  cost: {
    flag: "max-cost",
    meaning: "Dollars. Refused on a model without prices",
    value: { example: "5", expected: "dollars above zero, such as 5 or 0.50", read: readDollars },
    noun: "cost",
    format: formatCost,
  },
  tokens: {
    flag: "max-tokens",
    meaning: "Tokens, without cache reads",
    value: { example: "2m", expected: "a count above zero, such as 500k or 2m", read: readCount },
    noun: "token",
    format: formatTokens,
  },
  turns: {
    flag: "max-turns",
    meaning: "Goal turns",
    value: { example: "50", expected: "a whole number above zero, such as 50", read: readCount },
    noun: "turn",
    format: String,
  },
  timeMs: {
    flag: "max-time",
    meaning: "Time while active, waiting and backing off included",
    value: { example: "8h", expected: "a time with its unit, such as 45m or 8h", read: readDuration },
    noun: "time",
    format: formatDuration,
  },
};

type OptionSchemas = { [Key in keyof typeof GOAL_OPTIONS]: TOptional<(typeof GOAL_OPTIONS)[Key]["schema"]> };

const optionSchemas = Object.fromEntries(
  Object.entries(GOAL_OPTIONS).map(([key, { schema }]) => [key, Type.Optional(schema)]),
) as OptionSchemas;

export const GoalOptions = Type.Object({
  ...optionSchemas,
  /** The Git commit that a review compares the work with. */
  reviewBase: Type.Optional(Type.String()),
  /** For a score: Git's HEAD, and the digests of scripts and nested repositories that are not recorded. If either changes, the goal pauses. */
  pins: Type.Optional(
    Type.Object({ head: Type.Optional(Type.String()), scripts: Type.Record(Type.String(), Type.String()) }),
  ),
  limits: Type.Partial(Spend),
});
export type GoalOptions = Static<typeof GoalOptions>;

/** `changes` holds only what the user named. */
export const changeOptions = (options: GoalOptions, changes: GoalOptions): GoalOptions => ({
  ...options,
  ...changes,
  limits: { ...options.limits, ...changes.limits },
});

export const summarizeOptions = (options: GoalOptions): string[] =>
  Object.entries<Option<TSchema>>(GOAL_OPTIONS).flatMap(([key, { summarize }]) => {
    const value = options[key as keyof GoalOptions];
    return value === undefined ? [] : [summarize(value)];
  });

export const namesOptions = ({ limits, ...others }: GoalOptions): boolean =>
  Object.keys({ ...others, ...limits }).length > 0;
