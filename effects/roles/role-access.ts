import { flagOf, type RoleKeys } from "./role-keys.ts";
import { BUILT_IN_TOOLS, canonicalTool, translateTools } from "./tool-names.ts";

// What a role may do, in every spelling that other products have for it. Keys are in lower case, without `_` and `-`.

const ALLOW_LIST =
  /^((allow(ed)?|enabled?|permitted|only|available|include|included)tools|tools?(allow(ed|list)?|whitelist)?|allowlist|whitelist)$/;
const DENY_LIST =
  /^((excluded?|disallow(ed)?|deny|denied|disabled?|block(ed)?|forbidden|banned)tools|exclude|tools?(deny|denied|denylist|blocklist|blacklist|excluded?)|denylist|blocklist|blacklist)$/;
const MODES = ["access", "readonly", "writer", "permissionmode", "sandboxmode"];
const UNKEEPABLE = /^(runner|launcher|machine|permissions?)$/;
const LIKE_A_RESTRICTION =
  /tools?$|^tools?(access|polic|filter|restrict|list|perm)|allow|deny|denied|permi|sandbox|readonly|restrict|forbid|blocked|(white|black)list|writable|^(no|can|disable)(write|edit|shell|bash|network)|^(write|edit|shell|bash|network)(access)?$/;
/** Threads have no threads and only the extensions of their tools, so such keys cannot widen one. */
const BESIDE_THE_POINT = /agent|extension|^(mutation|related|recommended)tools$/;

export const isAccessKey = (key: string): boolean => ALLOW_LIST.test(key) || DENY_LIST.test(key) || MODES.includes(key);

export const mayRestrict = (key: string): boolean =>
  isAccessKey(key) || UNKEEPABLE.test(key) || (LIKE_A_RESTRICTION.test(key) && !BESIDE_THE_POINT.test(key));

export interface Access {
  readOnly: boolean;
  /** Absent means Pi's built-in tools. */
  tools?: string[];
  excludedTools: string[];
  /** Claude Code's web tools. The role does without them if they are not installed. */
  optionalTools: string[];
  remarks: string[];
}

const isAll = (name: string): boolean => /^(\*|all|inherit)$/i.test(name);

/** A list, or a map that switches tools off and on. `on` is absent if it allows the usual ones. */
function readAllowed(keys: RoleKeys, key: string): { on?: string[]; off: string[] } {
  const value = keys.raw(key);
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    const written = (keys.list(key) ?? []).filter((name) => !/^(and|tools)$/i.test(name));
    const on = written.flatMap((name) => (isAll(name) ? BUILT_IN_TOOLS : name.toLowerCase() === "none" ? [] : [name]));
    return { on: written.length === 1 && written.every(isAll) ? undefined : on, off: [] };
  }
  const switches = Object.entries(value);
  const { on = [], off = [] } = Object.groupBy(switches, ([, state]) =>
    (flagOf(state) ?? keys.wrong(key, "a list, or a map to true and false")) ? "on" : "off",
  );
  const names = (entries: typeof switches): string[] => entries.map(([name]) => name).filter((name) => !isAll(name));
  // A map that switches nothing off is meant as a list.
  const isList = off.length === 0 ? !on.some(([name]) => isAll(name)) : off.some(([name]) => isAll(name));
  return { on: isList ? names(on) : undefined, off: names(off) };
}

function isReadOnlyRole(keys: RoleKeys): boolean {
  const modes = [
    keys.choice("access", ["read", "read-only", "readonly", "write", "read-write"]),
    keys.choice("permissionmode", ["plan", "default", "manual", "acceptedits", "auto", "dontask", "bypasspermissions"]),
    keys.choice("sandboxmode", ["read-only", "danger-full-access"]),
    String(keys.raw("mode")).toLowerCase(),
  ];
  const flags = [keys.flag("readonly"), keys.flag("writer") === false];
  return modes.some((mode) => /^(read(-?only)?|plan)$/.test(mode ?? "")) || flags.includes(true);
}

/** It throws if a key may restrict the role in a way that Weft would not. */
export function readAccess(keys: RoleKeys): Access {
  for (const key of keys.names.filter((one) => keys.raw(one) !== null)) {
    const hasGuards = key === "hooks" && /PreToolUse/i.test(JSON.stringify(keys.raw(key)));
    if (UNKEEPABLE.test(key) || hasGuards)
      throw new Error(`"${keys.spelling(key)}" is a restriction that Weft cannot keep`);
    if (mayRestrict(key) && !isAccessKey(key))
      throw new Error(
        `"${keys.spelling(key)}" looks like a restriction that Weft does not know. Use tools, excludeTools or readonly`,
      );
  }
  const allowed = keys.names.filter((key) => ALLOW_LIST.test(key)).map((key) => readAllowed(keys, key));
  const written = allowed.flatMap(({ on }) => (on ? [on] : []));
  const lists = written.map(translateTools);
  const denied = keys.names.flatMap((key) => (DENY_LIST.test(key) && keys.list(key)) || []);
  return {
    readOnly: isReadOnlyRole(keys),
    tools: denied.some(isAll) ? [] : lists[0]?.tools.filter((tool) => lists.every(({ tools }) => tools.includes(tool))),
    excludedTools: [...denied, ...allowed.flatMap(({ off }) => off)].map(canonicalTool),
    optionalTools: written
      .flat()
      .filter((name) => /^web(search|fetch)$/i.test(name))
      .map(canonicalTool),
    remarks: lists.flatMap(({ remarks }) => remarks),
  };
}
