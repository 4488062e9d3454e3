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

/** The roles, as the parent's model is told them. Bundled names speak for themselves. */
export function roleList(session: Uses<"ctx" | "settings">): string {
  const roles = usableRoles(session).filter(({ name }) => /^[\p{L}\p{N} ._-]{1,64}$/u.test(name));
  const describe = (role: Role): string => {
    const mayQuote = role.source !== "project" || trustOf(session, trustSubject(role)) === "approved";
    const description = role.source !== "bundled" && mayQuote ? oneLine(role.description, DESCRIPTION_CHARS) : "";
    return description ? `${role.name} (${description})` : role.name;
  };
  const lists = (label: (role: Role) => string): string => {
    const reads = (role: Role): boolean => role.readOnly || role.tools?.every(isReadOnly) === true;
    const names = (readers: boolean): string =>
      oneLine(
        roles
          .filter((role) => reads(role) === readers)
          .map(label)
          .join(", "),
        MAX_LIST_CHARS,
      ) || "none";
    return `Reader roles: ${names(true)}. Writer roles: ${names(false)}.`;
  };
  const described = lists(describe);
  return described.length <= MAX_LIST_CHARS ? described : lists(({ name }) => name);
}
