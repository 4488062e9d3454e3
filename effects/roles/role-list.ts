import { oneLine } from "../../reducers/text.ts";
import type { Uses } from "../session/session.ts";
import { trustOf } from "../session/trust.ts";
import { effectiveRoles, trustSubject } from "./choose-role.ts";
import { discoverRoles, type Role } from "./discover.ts";
import { isReadOnly } from "./tool-names.ts";

/** This text is paid for on every request. */
const MAX_LIST_CHARS = 900;
const DESCRIPTION_CHARS = 60;

export const usableRoles = (session: Uses<"ctx" | "settings">): Role[] =>
  effectiveRoles(session, discoverRoles(session)).filter((role) => role.enabled && !role.broken);

/** The roles, as the parent's model is told them. */
export function roleList(session: Uses<"ctx" | "settings">): string {
  const roles = usableRoles(session).filter(({ name }) => /^[\p{L}\p{N} ._-]{1,64}$/u.test(name));
  const describe = (role: Role): string => {
    const mayQuote = role.source !== "project" || trustOf(session, trustSubject(role)) === "approved";
    return mayQuote && role.description ? `${role.name} (${oneLine(role.description, DESCRIPTION_CHARS)})` : role.name;
  };
  const lists = (label: (role: Role) => string): string =>
    Object.entries(Object.groupBy(roles, kindOf))
      .map(([kind, members = []]) => `${kind}: ${oneLine(members.map(label).join(", "), MAX_LIST_CHARS)}.`)
      .join("\n");
  const described = lists(describe);
  return described.length <= MAX_LIST_CHARS
    ? described
    : lists((role) => (role.source === "bundled" ? describe(role) : role.name));
}

function kindOf({ readOnly, tools, excludedTools }: Role): string {
  if (readOnly || tools?.every(isReadOnly)) return "Reader roles (no shell)";
  return (tools?.includes("bash") ?? true) && !excludedTools.includes("bash")
    ? "Writer roles (shell)"
    : "Writer roles (no shell)";
}
