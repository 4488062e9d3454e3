import { THINKING_LEVELS } from "../../reducers/thread/events.ts";
import { messageOf } from "../os/text.ts";
import { readFrontmatter } from "./frontmatter.ts";
import { BUILT_IN_TOOLS, canonicalTool, splitNames, translateTools } from "./tool-names.ts";

/** A role as its file gives it. */
export interface RoleFile {
  name: string;
  description: string;
  prompt: string;
  enabled: boolean;
  readOnly: boolean;
  /** Absent means Pi's built-in tools. */
  tools?: string[];
  excludedTools: string[];
  model?: string;
  fallbackModels?: string[];
  thinking?: string;
  timeoutMs?: number;
  worktree: boolean;
  remarks: string[];
  /** Why it cannot be used. It still holds its name, so that a wider role does not take its place unnoticed. */
  broken?: string;
}

const UNKEEPABLE = ["runner", "launcher", "machine", "permission"];
const YES = ["true", "yes", "on"];
const NO = ["false", "no", "off"];

export const blankRole = (name: string): RoleFile => ({
  name,
  description: "",
  prompt: "",
  enabled: true,
  readOnly: false,
  excludedTools: [],
  worktree: false,
  remarks: [],
});

function readTools(written: string[]): Pick<RoleFile, "tools" | "remarks"> {
  const isAll = (name: string): boolean => name === "*" || name.toLowerCase() === "all";
  if (written.length === 1 && written.every(isAll)) return { tools: undefined, remarks: [] };
  return translateTools(
    written.flatMap((name) => (isAll(name) ? BUILT_IN_TOOLS : name.toLowerCase() === "none" ? [] : [name])),
  );
}

function readKeys(keys: Map<string, unknown>): Partial<RoleFile> {
  const wrong = (key: string, expected: string): never => {
    throw new Error(`${key} must be ${expected}, not ${JSON.stringify(keys.get(key)).slice(0, 60)}`);
  };
  const text = (key: string): string | undefined => {
    const value = keys.get(key) ?? "";
    return typeof value === "object" ? wrong(key, "one value") : String(value).trim() || undefined;
  };
  const choice = (key: string, choices: readonly string[]): string | undefined => {
    const value = text(key)?.toLowerCase();
    return value === undefined || choices.includes(value) ? value : wrong(key, `one of ${choices.join(", ")}`);
  };
  const isOff = (key: string): boolean => NO.includes(choice(key, [...YES, ...NO]) ?? "");
  const list = (key: string): string[] | undefined => {
    if (!keys.has(key)) return undefined;
    const items = [keys.get(key) ?? []].flat();
    return items.every((item) => typeof item === "string")
      ? splitNames(items.join(","))
      : wrong(key, "a list of names");
  };

  const unkeepable = UNKEEPABLE.find((key) => keys.get(key) != null);
  if (unkeepable) throw new Error(`"${unkeepable}" is a restriction that Weft cannot keep`);
  const { tools, remarks } = readTools(list("tools") ?? ["all"]);
  const levels = [...THINKING_LEVELS, "inherit", "true", "false", "none"];
  const thinking = choice("thinking", levels) ?? choice("effort", levels);
  const timeoutMs = text("timeoutms");
  const access = choice("access", ["read", "read-only", "readonly", "write"]);
  return {
    enabled: !isOff("enabled"),
    readOnly: access?.startsWith("read") || isOff("writer"),
    tools,
    excludedTools: ["excludetools", "disallowedtools"].flatMap((key) => list(key) ?? []).map(canonicalTool),
    model: text("model"),
    fallbackModels: list("fallbackmodels"),
    thinking: thinking === "false" || thinking === "none" ? "off" : thinking === "true" ? undefined : thinking,
    timeoutMs:
      timeoutMs === undefined
        ? undefined
        : Number(timeoutMs) > 0
          ? Number(timeoutMs)
          : wrong("timeoutms", "a number above 0"),
    worktree: choice("isolation", ["worktree", "none", "off", "false"]) === "worktree",
    remarks,
  };
}

/** Reads a role in any of the dialects that share the `agents` folders. Yields `undefined` if the file is not a role. */
export function parseRole(fileName: string, content: string): RoleFile | undefined {
  const role = blankRole(fileName);
  try {
    if (content.includes("\0")) throw new Error("it is not UTF-8 text");
    const parts = readFrontmatter(content);
    if (!parts) return undefined;
    const { keys, body } = parts;
    const [name, description] = [keys.get("name"), keys.get("description")];
    if (typeof name === "string" || typeof name === "number") role.name = String(name).trim() || fileName;
    if (typeof description === "string") role.description = description.trim();
    return { ...role, prompt: body, ...readKeys(keys) };
  } catch (error) {
    return { ...role, broken: messageOf(error) };
  }
}
