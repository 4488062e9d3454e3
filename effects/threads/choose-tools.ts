import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../machines/decision.ts";
import { clip, nameList } from "../../reducers/text.ts";
import type { Role } from "../roles/discover.ts";
import {
  BUILT_IN_TOOLS,
  hashedTools,
  isMcp,
  isReadOnly,
  READER_TOOLS,
  SHELL_TOOLS,
  toolsNamed,
  translateTools,
  WEB_TOOLS,
} from "../roles/tool-names.ts";
import type { Uses } from "../session/session.ts";

const MCP_CONNECT_MS = 10_000;
const MCP_POLL_MS = 50;

/** MCP servers connect in the background, and their tools are unknown until then. */
export async function mcpReady({ pi }: Uses<"pi">, tools: readonly string[]): Promise<void> {
  if (!tools.some(isMcp)) return;
  // The oldest Pi does not say which are still connecting.
  const pending = (pi as Partial<typeof pi>).getPendingNamespaces?.();
  if (pending)
    await Promise.race([
      Promise.allSettled(pending.map(({ ready }) => ready)),
      sleep(MCP_CONNECT_MS, undefined, { ref: false }),
    ]);
  const isThere = (tool: string): boolean =>
    !isMcp(tool) ||
    toolsNamed(
      tool,
      pi.getAllTools().map(({ name }) => name),
    ).length > 0;
  for (let waitedMs = 0; !pending && waitedMs < MCP_CONNECT_MS && !tools.every(isThere); waitedMs += MCP_POLL_MS)
    await sleep(MCP_POLL_MS);
}

/** The tools that children can have, and those of them that the parent itself is denied. */
export function toolSupply({ pi, settings }: Uses<"pi" | "settings">): {
  known: string[];
  isDenied(tool: string): boolean;
} {
  const registered = pi.getAllTools().filter(({ exposure }) => exposure !== "hidden");
  const onDemand = registered.filter(({ exposure }) => exposure === "deferred" || exposure === "codemode");
  const elsewhere = Object.keys(settings.threads.toolExtensions).filter(
    (tool) => !registered.some(({ name }) => name === tool),
  );
  const allowed = new Set([...pi.getActiveTools(), ...onDemand.map(({ name }) => name), ...elsewhere]);
  const all = [...READER_TOOLS, ...BUILT_IN_TOOLS, ...registered.map(({ name }) => name), ...elsewhere];
  return {
    known: translateTools(all).tools,
    isDenied: (tool) => settings.threads.inheritToolLimits && !isReadOnly(tool) && !allowed.has(tool),
  };
}

/** A name that stands for no tool is kept, so that it can be reported. */
function expand(tool: string, known: readonly string[]): string[] {
  const all = toolsNamed(tool, known);
  return all.length > 0 ? all : [tool];
}

function toolsOfRole(role: Role, known: readonly string[]): string[] {
  const listed = role.tools ?? (role.readOnly ? READER_TOOLS : BUILT_IN_TOOLS);
  const web = role.source === "bundled" && !role.tools ? WEB_TOOLS.filter((tool) => known.includes(tool)) : [];
  return [...listed, ...web];
}

/** A thread's tools. A call may narrow a role's restrictions and never widen them. */
export function chooseTools(
  session: Uses<"pi" | "settings">,
  role: Role | undefined,
  requested: readonly string[] | undefined,
): { tools: string[]; remarks: string[] } | Refusal {
  const { known, isDenied } = toolSupply(session);
  const asked = translateTools(requested ?? (role ? [] : (session.settings.threads.defaultTools ?? READER_TOOLS)));
  const active = session.pi.getActiveTools();
  const shell = SHELL_TOOLS.find((tool) => active.includes(tool)) ?? "bash";
  const resolve = (tool: string): string[] => (tool === "bash" ? [shell] : expand(tool, known));
  const absent = role?.optionalTools.filter((tool) => !known.includes(tool)) ?? [];
  const offered =
    role &&
    toolsOfRole(role, known)
      .filter((tool) => !absent.includes(tool))
      .flatMap(resolve);
  const wanted = offered && !requested ? offered : asked.tools.flatMap(resolve);
  const excluded = role?.excludedTools.flatMap((tool) =>
    tool === "bash" ? SHELL_TOOLS : [...expand(tool, known), ...hashedTools(tool, known)],
  );
  const isWithheld = (tool: string): boolean =>
    role !== undefined &&
    ((role.readOnly && !isReadOnly(tool)) ||
      excluded?.includes(tool) === true ||
      (!!role.tools && !offered?.includes(tool)));
  const refuse = (code: string, problem: string, tools: string[], remedy: string): Refusal | undefined =>
    tools.length > 0 ? new Refusal(code, `${problem}: ${clip(tools.join(", "), 300)}. ${remedy}`) : undefined;
  const kept = wanted.filter((tool) => !isWithheld(tool));
  const denied = kept.filter(isDenied);
  const refusal =
    refuse(
      "missing_tool",
      "These tools are not installed",
      kept.filter((tool) => !known.includes(tool)),
      `Available: ${clip(known.join(", "), 1500)}.`,
    ) ??
    (requested &&
      refuse(
        "tool_not_allowed",
        `The role ${role?.name} does not allow`,
        wanted.filter(isWithheld),
        "Choose another role, or none.",
      )) ??
    (requested && refuse("tool_not_allowed", "The parent itself is denied", denied, "Leave them out."));
  if (refusal) return refusal;
  const remarks = [...(role?.remarks ?? []), ...asked.remarks];
  const strange =
    excluded?.filter(
      (tool) => !known.includes(tool) && !isMcp(tool) && !WEB_TOOLS.includes(tool) && !SHELL_TOOLS.includes(tool),
    ) ?? [];
  if (strange.length > 0) remarks.push(`The role excludes ${nameList(strange)}, and no tool has that name.`);
  if (absent.length > 0) remarks.push(`Without ${absent.join(", ")}: pi-web-access is not installed.`);
  if (denied.length > 0) remarks.push(`Without ${denied.join(", ")}: the parent itself is denied them.`);
  return { tools: [...new Set(kept.filter((tool) => !isDenied(tool)))], remarks };
}
