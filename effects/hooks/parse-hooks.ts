import stripJsonComments from "strip-json-comments";
import { messageOf } from "../os/text.ts";
import { HOOK_EVENTS, type Hook, type HookEvent } from "./hook.ts";
import type { HookFile } from "./hook-file.ts";

/** An unknown event with such a name may be a misspelt `tool_call`. */
const MAY_BE_GUARD =
  /^(?!post|after).*(tool|call|pre|before|guard|bash|shell|exec|permission)|^(hooks?|matcher|command)$/;

const DEFAULT_TIMEOUT_MS = 30_000;

const eventNamed = (name: string): HookEvent | undefined =>
  HOOK_EVENTS.find((known) => known.replace("_", "") === name.replace(/[_-]/g, ""));

/** An object's fields under lower-case keys. */
function fieldsOf(value: unknown, what: string): Map<string, unknown> {
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw new Error(`${what} must be an object`);
  return new Map(Object.entries(value).map(([key, inner]) => [key.toLowerCase(), inner]));
}

/** A list of names, `/bash/`, or Claude Code's `Bash(git push:*)`, would match nothing as a regular expression. */
function asPattern(matcher: string): string {
  const pattern = matcher
    .trim()
    .replace(/^\/(.+)\/[a-z]*$/, "$1")
    .replace(/\b(bash|read|edit|write)\((?![_|?]|[\w|]+\)\?)[^)]*\)/gi, "$1")
    .replace(/\s*,\s*(?![\d}])|\s*\|\s*/g, "|");
  if (/[\s/]/.test(pattern)) throw new Error("its matcher must match a tool's name, which has no space or slash");
  return pattern;
}

/** Whether a key beside "hooks" was meant as a hook, unlike `version` or `description`. */
const isStray = ([name, value]: [string, unknown]): boolean =>
  name !== "hooks" &&
  (eventNamed(name) !== undefined ||
    /"command":/i.test(JSON.stringify({ [name]: value })) ||
    (MAY_BE_GUARD.test(name) && (typeof value === "object" || name.includes("tool"))));

function parseHook(event: HookEvent, written: unknown): Hook[] {
  const fields = fieldsOf(written, "a hook");
  const command = fields.get("command");
  const matcher = fields.get("matcher") ?? "*";
  const timeoutMs =
    fields.get("timeoutms") ?? (fields.has("timeout") ? Number(fields.get("timeout")) * 1000 : DEFAULT_TIMEOUT_MS);
  if (fields.get("enabled") === false) return [];
  if (typeof command !== "string" || command.trim() === "") throw new Error("it has no command");
  if (typeof matcher !== "string") throw new Error("its matcher must be text");
  if (typeof timeoutMs !== "number" || !(timeoutMs > 0)) throw new Error("its timeoutMs must be a number above 0");
  const pattern = matcher === "*" || matcher === "" ? undefined : new RegExp(asPattern(matcher)).source;
  return [{ event, matcher: pattern, command, timeoutMs }];
}

/** Reads every hook that is sound, and names the file and the cause for each that is not. */
export function parseHooks({ path, content, problem }: HookFile): {
  list: Hook[];
  problems: string[];
  mayHideGuard: boolean;
} {
  const list: Hook[] = [];
  const problems = problem ? [`${path}: ${problem}.`] : [];
  let mayHideGuard = problem !== undefined;
  const attempt = (where: string, mayBeGuard: boolean, read: () => unknown): void => {
    try {
      read();
    } catch (error) {
      mayHideGuard ||= mayBeGuard;
      problems.push(`${path}: ${where}${messageOf(error)}.`);
    }
  };
  const readEvent = (name: string, hooks: unknown): void => {
    const event = eventNamed(name);
    if (!event) throw new Error(`"${name}" is not an event. The events are ${HOOK_EVENTS.join(", ")}`);
    for (const [index, hook] of [hooks ?? []].flat().entries()) {
      attempt(`${event} hook ${index + 1}: `, event === "tool_call", () => list.push(...parseHook(event, hook)));
    }
  };
  const json = stripJsonComments(content, { trailingCommas: true });
  if (json.trim() !== "") {
    attempt("", true, () => {
      const top = fieldsOf(JSON.parse(json), "the file");
      const given = top.get("hooks");
      const strays = [...top].filter(isStray);
      const events = [...(Object(given).length === 0 ? [] : fieldsOf(given ?? {}, '"hooks"')), ...strays].filter(
        ([name]) => !/^(\/\/|[#$_])/.test(name),
      );
      // JSON keeps only the last of two equal keys.
      if (
        (json.match(/(?<!\\)"tool.?call"\s*:/gi) ?? []).length >
        events.filter(([name]) => eventNamed(name) === "tool_call").length
      )
        throw new Error('it gives "tool_call" twice, or in the wrong place');
      for (const [name, hooks] of events) attempt("", MAY_BE_GUARD.test(name), () => readEvent(name, hooks));
    });
  }
  return { list, problems, mayHideGuard };
}
