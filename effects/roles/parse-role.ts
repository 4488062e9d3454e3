import { THINKING_LEVELS } from "../../reducers/thread/events.ts";
import { messageOf } from "../os/text.ts";
import { readFrontmatter } from "./frontmatter.ts";
import type { Access } from "./role-access.ts";
import { isAccessKey, mayRestrict, readAccess } from "./role-access.ts";
import { flagOf, RoleKeys } from "./role-keys.ts";

/** A role as its file gives it. */
export interface RoleFile extends Access {
  name: string;
  description: string;
  prompt: string;
  enabled: boolean;
  model?: string;
  fallbackModels?: string[];
  thinking?: string;
  timeoutMs?: number;
  maxTurns?: number;
  skills?: string[];
  worktree: boolean;
  /** It sees the parent's conversation, unless the call says otherwise. */
  forks?: boolean;
  /** The keys that mean nothing to Weft, as they are written. */
  ignoredKeys: string[];
  /** Why it cannot be used. It still holds its name, so that a wider role does not take its place unnoticed. */
  broken?: string;
}

const KEYS =
  /^(name|description|enabled|disabled?|model|fallbackmodels|thinking|effort|timeoutms|maxturns|skills?|isolation|worktree|inheritcontext|(default)?context)$/;
const LEVELS = [...THINKING_LEVELS, "inherit", "true", "auto", "false", "none"];

export const blankRole = (name: string): RoleFile => ({
  name,
  description: "",
  prompt: "",
  enabled: true,
  readOnly: false,
  excludedTools: [],
  optionalTools: [],
  worktree: false,
  ignoredKeys: [],
  remarks: [],
});

/** `true` is the usual ones, and `false` none. */
function readSkills(keys: RoleKeys): string[] | undefined {
  const key = keys.names.find((name) => /^skills?$/.test(name)) ?? "skills";
  const isOn = flagOf(keys.raw(key));
  if (isOn !== undefined) return isOn ? undefined : [];
  const names = keys.list(key);
  return names?.includes("*") ? undefined : names?.filter((name) => name !== "none");
}

function readKeys(keys: RoleKeys): Partial<RoleFile> {
  const thinking = keys.choice("thinking", LEVELS) ?? keys.choice("effort", LEVELS);
  const isFork = (key: string): boolean => String(keys.raw(key)).toLowerCase() === "fork";
  return {
    ...readAccess(keys),
    enabled: keys.flag("enabled") !== false && !keys.flag("disabled") && !keys.flag("disable"),
    model: keys.text("model"),
    fallbackModels: keys.list("fallbackmodels"),
    thinking:
      thinking === "false" || thinking === "none"
        ? "off"
        : thinking === "true" || thinking === "auto"
          ? undefined
          : thinking,
    timeoutMs: keys.amount("timeoutms"),
    // Zero is another product's word for no limit.
    maxTurns: keys.raw("maxturns") === 0 ? undefined : keys.amount("maxturns"),
    skills: readSkills(keys),
    worktree:
      keys.choice("isolation", ["worktree", "none", "off", "false"]) === "worktree" ||
      flagOf(keys.raw("worktree")) === true,
    forks: keys.flag("inheritcontext") || isFork("defaultcontext") || isFork("context"),
    ignoredKeys: keys.names.filter((key) => !KEYS.test(key) && !isAccessKey(key)).map((key) => keys.spelling(key)),
  };
}

/** Reads a role in any of the dialects that share the `agents` folders. Yields `undefined` if the file is not a role. */
export function parseRole(fileName: string, content: string): RoleFile | undefined {
  const role = blankRole(fileName);
  try {
    if (content.includes("\0")) throw new Error("it is not UTF-8 text");
    const file = readFrontmatter(
      content,
      (key) => KEYS.test(key) || mayRestrict(key) || key === "hooks" || key === "mode",
    );
    if (!file) return undefined;
    const [name, description] = [file.keys.get("name"), file.keys.get("description")];
    if (typeof name === "string" || typeof name === "number") role.name = String(name).trim() || fileName;
    if (typeof description === "string") role.description = description.trim();
    return { ...role, prompt: file.body, ...readKeys(new RoleKeys(file)) };
  } catch (error) {
    return { ...role, broken: messageOf(error) };
  }
}
