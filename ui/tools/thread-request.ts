import {
  ACTION_NAMES,
  FIELDS,
  type Field,
  type FieldKind,
  ITEM_KEYS,
  specOf,
  type ThreadRequest,
} from "./thread-schema.ts";

type Fields = Record<string, unknown>;

const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const isBlank = (value: unknown): boolean =>
  !value || (typeof value === "string" && /^\s*(null|undefined)?\s*$/.test(value));

function wrong(key: string, expected: string, value: unknown): never {
  throw new Error(`${key} must be ${expected}, not ${JSON.stringify(value)?.slice(0, 80)}.`);
}

/** Some models send a list as its JSON text. */
function asList(key: string, value: unknown): unknown[] {
  if (typeof value !== "string" || !/^\s*[[{]/.test(value)) return [value].flat();
  try {
    return [JSON.parse(value)].flat();
  } catch {
    return wrong(key, "a list", value);
  }
}

function cleanValue(key: string, kind: FieldKind, value: unknown): unknown {
  if (kind === "items") {
    const items = asList(key, value).map((item) => pick(isFields(item) ? item : { task: item }, ITEM_KEYS));
    const real = items.filter((item) => item.task || item.agent || item.system_prompt);
    return real.length > 0 ? real : undefined;
  }
  if (kind === "names") {
    const names = asList(key, value).flatMap((name) => (isBlank(name) ? [] : String(name).split(/\s*,\s*/)));
    return names.length > 0 ? names : undefined;
  }
  if (typeof value === "object") return wrong(key, "a single value", value);
  const word = String(value).trim();
  if (kind === "text" || kind === "prose") return kind === "text" ? word : String(value);
  if (kind === "amount")
    return Number(word) >= 0 && Number.isFinite(Number(word))
      ? Math.ceil(Number(word))
      : wrong(key, "a number above 0", value);
  const choices = kind === "flag" ? ["true", "false"] : kind;
  const choice = choices.find((one) => one === word.toLowerCase()) ?? wrong(key, `one of ${choices.join(", ")}`, value);
  return kind === "flag" ? choice === "true" : choice;
}

function pick(fields: Fields, keys: readonly Field[]): Fields {
  const cleaned = keys.map((key) => [
    key,
    isBlank(fields[key]) ? undefined : cleanValue(key, FIELDS[key], fields[key]),
  ]);
  return Object.fromEntries(cleaned.filter(([, value]) => value));
}

/**
 * Makes a request of what a model really sends: every field filled, scalars as text, other extensions' spellings.
 * It throws only where the meaning is unclear.
 */
export function cleanRequest(raw: unknown): ThreadRequest {
  const fields: Fields = isFields(raw) ? { ...raw } : {};
  if (isBlank(fields.threadId)) fields.threadId = fields.id;
  const hasTarget = !isBlank(fields.threadId);
  const written = isBlank(fields.action) ? "spawn" : String(fields.action).trim().toLowerCase();
  const aliases = new Map([
    ["start", hasTarget ? "resume" : "spawn"],
    ["message", "steer"],
    ["status", hasTarget ? "inspect" : "list"],
    ["stop", "interrupt"],
  ]);
  const action =
    ACTION_NAMES.find((one) => one === (aliases.get(written) ?? written)) ??
    wrong("action", `one of ${ACTION_NAMES.join(", ")}`, fields.action);
  if (written === "start") fields.wait = String(fields.wait) !== "false";
  if (action === "steer" && isBlank(fields.message)) fields.message = fields.task;
  if (action === "resume" && isBlank(fields.task)) fields.task = fields.message;
  // Without an action, a thread's name may be filler or a follow-up. Only the state can tell.
  return {
    ...pick(fields, [...specOf(action).fields, ...(isBlank(fields.action) ? ["threadId" as const] : [])]),
    action,
  };
}
