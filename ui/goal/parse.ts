import ms from "ms";
import { BUDGETS } from "../../machines/budget.ts";
import { Refusal } from "../../machines/decision.ts";
import type { GoalOptions } from "../../reducers/goal-events.ts";
import { clip } from "../../reducers/text.ts";
import { SPEND_KEYS, type Spend } from "../../reducers/usage.ts";

export interface GoalRequest {
  verb: "show" | "start" | "pause" | "resume" | "clear" | "edit";
  options: GoalOptions;
  replace: boolean;
  /** Everything after the options, untouched. */
  text: string;
}

const VERB = /^\s*(pause|resume|clear|edit)(?=\s*$|\s+--)/i;
const OPTION = /^\s*--([^\s=]*)/;
const VALUE = /^(?:=|\s+)(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|“([^”]*)”|(?!--|["'“])(\S+))(?=\s|$)/s;
const OPTIONS = '--verify "<command>", --review, --max-cost, --max-tokens, --max-turns, --max-time, --replace';

function count(text: string): number {
  const [, digits = "", unit = ""] = /^(\d{1,3}(?:[,_]\d{3})+|\d+(?:\.\d+)?)([km]?)$/i.exec(text) ?? [];
  const amount = Number(digits.replace(/[,_]/g, "")) * ({ k: 1e3, m: 1e6 }[unit.toLowerCase()] ?? 1);
  return unit || Number.isInteger(amount) ? Math.round(amount) : Number.NaN;
}

function duration(text: string): number {
  const parts = text.match(/[\d.]+\s*[a-z]+\s*/gi) ?? [];
  return parts.join("") === text ? parts.reduce((sum, part) => sum + ms(part.trim() as ms.StringValue), 0) : Number.NaN;
}

const AMOUNTS: Record<keyof Spend, { read(text: string): number; example: string }> = {
  cost: { read: (text) => Number(/^\$?(\d*\.?\d+)$/.exec(text)?.[1]), example: "dollars, such as 5 or 0.50" },
  tokens: { read: count, example: "a count, such as 500k or 2m" },
  turns: { read: count, example: "a whole number, such as 50" },
  timeMs: { read: duration, example: "a time with its unit, such as 45m or 8h" },
};

const bad = (message: string): Refusal => new Refusal("bad_option", message);

const TRAILING_OPTION =
  /\s(--(?:max-(?:cost|tokens|turns|time)[ =]\$?[\d.]\S*|verify[ =]["'].*["']))(?: --review)?\s*$/;
const NEAR_VERB = /^(status|show|list|help|stop|cancel|continue)\s*$/i;

/** Two slips would start a goal that nobody meant, or one without its limit. */
function checkSlips(text: string): Refusal | undefined {
  const wayOut = "If this is the objective, put -- before it.";
  if (NEAR_VERB.test(text))
    return bad(
      `"${text.trim()}" is not a verb: /goal shows the goal, and takes pause, resume, edit or clear. ${wayOut}`,
    );
  const option = text.trim().includes("\n") ? undefined : TRAILING_OPTION.exec(text.slice(-500))?.[1];
  return option
    ? bad(`${option} comes after the objective, where it would have no effect. Options go first. ${wayOut}`)
    : undefined;
}

/** Reads the arguments of `/goal`. It is done by hand, since a general parser would take the objective apart. */
export function parseGoalRequest(args: string): GoalRequest | Refusal {
  const verb = VERB.exec(args);
  const request: GoalRequest = {
    verb: (verb?.[1]?.toLowerCase() as GoalRequest["verb"] | undefined) ?? (args.trim() ? "start" : "show"),
    options: { limits: {} },
    replace: false,
    text: "",
  };
  let rest = args.slice(verb?.[0].length);
  let isFenced = false;
  for (let option = OPTION.exec(rest); option; option = OPTION.exec(rest)) {
    const name = option[1]?.toLowerCase() ?? "";
    rest = rest.slice(option[0].length);
    isFenced = name === "";
    if (isFenced) break;
    const limit = SPEND_KEYS.find((key) => BUDGETS[key].option === name);
    if (!limit && !["verify", "review", "replace"].includes(name)) {
      return bad(
        `--${clip(name, 40)} is not an option. The options are ${OPTIONS}. Put -- before an objective that starts with dashes.`,
      );
    }
    if (request.verb !== "start" && request.verb !== "resume") return bad(`/goal ${request.verb} takes no options.`);
    if (name === "review" || name === "replace") {
      if (rest.startsWith("=")) return bad(`--${name} takes no value.`);
      Object.assign(name === "review" ? request.options : request, { [name]: true });
      continue;
    }
    const match = VALUE.exec(rest);
    const value = match?.[1]?.replace(/\\(["\\])/g, "$1") ?? match?.slice(2).find((part) => part !== undefined);
    if (!match || !value?.trim())
      return bad(`--${name} needs ${limit ? AMOUNTS[limit].example : "a command, in closed quotes if it has spaces"}.`);
    rest = rest.slice(match[0].length);
    const amount = limit ? AMOUNTS[limit].read(value) : 0;
    if (!limit) request.options.verify = value;
    else if (amount > 0 && Number.isFinite(amount)) request.options.limits[limit] = amount;
    else return bad(`--${name} needs ${AMOUNTS[limit].example}, above zero; "${clip(value, 40)}" is not that.`);
  }
  request.text = rest.replace(/^[ \t]*(\r?\n)*/, "");
  if (request.verb === "start" && !isFenced) return checkSlips(request.text) ?? request;
  const takesText = request.verb === "start" || request.verb === "edit";
  return takesText || !request.text.trim()
    ? request
    : bad(`/goal ${request.verb} takes no text. To change the objective, use /goal edit.`);
}
