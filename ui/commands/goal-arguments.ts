import { Refusal } from "../../machines/decision.ts";
import { type Flag, GOAL_LIMITS, GOAL_OPTIONS, type GoalOptions } from "../../reducers/goal/options.ts";
import { alignedRows, clip } from "../../reducers/text.ts";

export const GOAL_VERBS = ["pause", "resume", "edit", "clear"] as const;

export interface GoalRequest {
  verb: "show" | "start" | (typeof GOAL_VERBS)[number];
  /** Only those that were named. */
  options: GoalOptions;
  replace: boolean;
  /** Everything after the options, untouched. */
  text: string;
}

/** Where in a request each flag's value goes. */
type RequestFlag = Flag & { key: string; isNegation?: boolean; target(request: GoalRequest): object };

const flagsOf = (table: Record<string, Flag>, target: RequestFlag["target"]): RequestFlag[] =>
  Object.entries(table).flatMap(([key, flag]) => [
    { ...flag, key, target },
    ...(flag.negation ? [{ ...flag.negation, key, target, isNegation: true }] : []),
  ]);

export const GOAL_FLAGS: readonly RequestFlag[] = [
  ...flagsOf(GOAL_OPTIONS, ({ options }) => options),
  ...flagsOf(GOAL_LIMITS, ({ options }) => options.limits),
  ...flagsOf({ replace: { flag: "replace", meaning: "Replaces an unfinished goal without asking" } }, (all) => all),
];

export const flagUsage = ({ flag, value }: Flag): string => `--${flag}${value ? ` ${value.example}` : ""}`;

const USAGE = [
  `Usage: /goal [options] <objective>, or /goal ${GOAL_VERBS.join(" | ")}`,
  ...alignedRows(GOAL_FLAGS.map((flag) => [`  ${flagUsage(flag)}`, flag.meaning])),
].join("\n");

const VERB = new RegExp(`^\\s*(${GOAL_VERBS.join("|")})(?=\\s*$|\\s+--)`, "i");
const OPTION = /^\s*--([^\s=]*)/;
const VALUE = /^(?:=|\s+)(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|“([^”]*)”|(?!--|["'“])(\S+))(?=\s|$)/s;
const NEAR_VERB = /^(status|show|list|help|stop|cancel|continue)\s*$/i;

const flagNames = (takeValues: boolean): string =>
  GOAL_FLAGS.flatMap(({ flag, value }) => (!!value === takeValues ? [flag] : [])).join("|");

/** An option with a number or a quoted value, at the end. Anything else there may well be prose. */
const TRAILING_OPTION = new RegExp(
  `\\s(--(?:${flagNames(true)})[ =](?:\\$?[\\d.]\\S*|["'].*["']))(?: --(?:${flagNames(false)}))*\\s*$`,
);

const bad = (message: string): Refusal => new Refusal("bad_option", message);

/** These slips would start a goal that nobody meant, or one without its limit. */
function checkSlips({ text, options }: GoalRequest): Refusal | undefined {
  const wayOut = "If this is the objective, put -- before it.";
  if (NEAR_VERB.test(text))
    return bad(`"${text.trim()}" is not a verb: /goal shows the goal, and takes ${GOAL_VERBS.join(", ")}. ${wayOut}`);
  if ((options.protect || options.allow) && /^[^\n]*\s--\s/.test(text.slice(0, 500)))
    return bad("--protect and --allow take one glob. Repeat it for each, and put the objective after --.");
  const end = text.trim().includes("\n") ? "" : text.slice(-500);
  const option = (TRAILING_OPTION.exec(end) ?? /\s(--protect[ =]\S+)\s*$/.exec(end))?.[1];
  return option
    ? bad(`${option} comes after the objective, where it would have no effect. Options go first. ${wayOut}`)
    : undefined;
}

/** The value of a flag from the text after it, and how much of that text it takes. */
function readValue({ flag, value }: Flag, text: string): { value: unknown; length: number } | Refusal {
  if (!value) return text.startsWith("=") ? bad(`--${flag} takes no value.`) : { value: true, length: 0 };
  const match = VALUE.exec(text);
  const written = match?.[1]?.replace(/\\(["\\])/g, "$1") ?? match?.slice(2).find((part) => part !== undefined);
  if (!match || !written?.trim()) return bad(`--${flag} needs ${value.expected}.`);
  const read = value.read(written);
  if (read === undefined) return bad(`--${flag} needs ${value.expected}; "${clip(written, 40)}" is not that.`);
  return { value: read, length: match[0].length };
}

/** Reads the arguments of `/goal`. It is done by hand, since a general parser would take the objective apart. */
export function parseGoalRequest(args: string): GoalRequest | Refusal {
  const verb = VERB.exec(args);
  const request: GoalRequest = {
    verb: GOAL_VERBS.find((one) => one === verb?.[1]?.toLowerCase()) ?? (args.trim() ? "start" : "show"),
    options: { limits: {} },
    replace: false,
    text: "",
  };
  let rest = args.slice(verb?.[0].length);
  let optionsEnded = false;
  for (let option = OPTION.exec(rest); option; option = OPTION.exec(rest)) {
    const name = option[1]?.toLowerCase() ?? "";
    rest = rest.slice(option[0].length);
    optionsEnded = name === "";
    if (optionsEnded) break;
    if (name === "help") return new Refusal("usage", USAGE);
    const flag = GOAL_FLAGS.find((one) => one.flag === name);
    if (!flag) {
      return bad(
        `--${clip(name, 40)} is not an option. The options are ${GOAL_FLAGS.map(flagUsage).join(", ")}. Put -- before an objective that starts with dashes.`,
      );
    }
    if (request.verb === "pause" || request.verb === "clear") return bad(`/goal ${request.verb} takes no options.`);
    const read = readValue(flag, rest);
    if (read instanceof Refusal) return read;
    const earlier: unknown = Reflect.get(flag.target(request), flag.key);
    const value = Array.isArray(earlier) ? earlier.concat(read.value) : !flag.isNegation && read.value;
    Object.assign(flag.target(request), { [flag.key]: value });
    rest = rest.slice(read.length);
  }
  request.text = rest.replace(/^[ \t]*(\r?\n)*/, "");
  if (request.verb === "start" && !optionsEnded) return checkSlips(request) ?? request;
  const takesText = request.verb === "start" || request.verb === "edit";
  return takesText || !request.text.trim()
    ? request
    : bad(`/goal ${request.verb} takes no text. To change the objective, use /goal edit.`);
}
