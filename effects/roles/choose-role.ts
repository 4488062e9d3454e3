import { Refusal } from "../../machines/decision.ts";
import { clip, nameList, oneLine } from "../../reducers/text.ts";
import type { Uses } from "../session/session.ts";
import { approve, confirmOnce, type TrustSubject, trustOf } from "../session/trust.ts";
import type { RoleOverride } from "../settings/schema.ts";
import type { Role } from "./discover.ts";
import { discoverRoles } from "./discover.ts";
import { translateTools } from "./tool-names.ts";

/** Claude Code's own roles, which models ask for out of habit. */
const ALIASES = new Map([
  ["explore", "scout"],
  ["plan", "planner"],
  ["general-purpose", "worker"],
]);

const same = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export const overrideOf = ({ settings }: Uses<"settings">, name: string): RoleOverride | undefined =>
  Object.entries(settings.threads.roles).find(([key]) => same(key, name))?.[1];

/** The role with the user's `threads.roles` settings laid over it. */
function withOverride(session: Uses<"settings">, role: Role): Role {
  const { disabled, tools, ...rest }: RoleOverride = overrideOf(session, role.name) ?? {};
  return {
    ...role,
    ...rest,
    ...(tools && translateTools(tools)),
    enabled: disabled === undefined ? role.enabled : !disabled,
  };
}

export function trustSubject(role: Role, replaces?: Role): TrustSubject {
  const tools = role.tools?.join(", ") ?? "Pi's built-in tools";
  const replacing = replaces ? `It replaces the ${replaces.source} role of that name.\n` : "";
  const details = `${replacing}Tools: ${tools || "none"}\n\n${clip(role.prompt, 600)}`;
  return { what: `the project role "${oneLine(role.name, 64)}"`, path: role.path, content: role.content, details };
}

/** The strongest role of each name, settings applied. A project role counts unless the project is declined. */
export function effectiveRoles(session: Uses<"ctx" | "settings">, roles: readonly Role[]): Role[] {
  const usable = roles.filter(
    (role) => role.source !== "project" || trustOf(session, trustSubject(role)) !== "declined",
  );
  return [...new Map(usable.map((role) => [role.name.toLowerCase(), withOverride(session, role)])).values()];
}

function mayUse(session: Uses<"ctx" | "user">, role: Role, replaces: Role | undefined): Promise<boolean> {
  const subject = trustSubject(role, replaces);
  const needsOwnYes = replaces && session.ctx.hasUI && trustOf(session, subject) === "approved";
  return needsOwnYes ? confirmOnce(session, subject) : approve(session, subject);
}

/** Finds the role that a call names, asking the user first if it is the project's. */
export async function chooseRole(
  session: Uses<"ctx" | "settings" | "user">,
  roles: readonly Role[],
  name: string,
): Promise<Role | Refusal> {
  const named = roles.filter((role) => same(role.name, name));
  const alias = named.length === 0 && ALIASES.get(name.toLowerCase());
  if (alias) return chooseRole(session, roles, alias);
  const own = named.findLast((role) => role.source !== "project");
  const project = named.findLast((role) => role.source === "project");
  const found = project && (await mayUse(session, project, own)) ? project : own;
  const role = found && withOverride(session, found);
  if (role?.broken)
    return new Refusal("broken_role", `The role ${role.name} cannot be used: ${role.broken}. Fix ${role.path}.`);
  if (role?.enabled) return role;
  const choices = effectiveRoles(session, roles).filter((one) => one.enabled && !one.broken && !same(one.name, name));
  const problem = role ? "is turned off" : project ? "belongs to the project and is not approved" : "does not exist";
  const list = nameList(choices.map((one) => one.name));
  return new Refusal(
    "unknown_role",
    `The role "${clip(name, 80)}" ${problem}. Roles: ${list}. The action roles searches them. Or give system_prompt and tools instead.`,
  );
}

export const usableRoles = (session: Uses<"ctx" | "settings">): Role[] =>
  effectiveRoles(session, discoverRoles(session)).filter((role) => role.enabled && !role.broken);
