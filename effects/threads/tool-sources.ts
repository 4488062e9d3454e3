import { isAbsolute } from "node:path";
import type { McpServerEntry } from "@earendil-works/pi-coding-agent";
import { nameList } from "../../reducers/text.ts";
import { agentDir, resolveUserPath } from "../os/paths.ts";
import { mcpServers } from "../pi/mcp.ts";
import { isMcp } from "../roles/tool-names.ts";
import type { Uses } from "../session/session.ts";

/** What a child must load to have these tools. It is looked up at each launch: a session file never names code to run. */
export function toolSources(
  session: Uses<"pi" | "ctx" | "settings">,
  tools: readonly string[],
): { extensions: string[]; mcpServers: McpServerEntry[] } {
  const { toolExtensions, extensions } = session.settings.threads;
  const registry = session.pi.getAllTools().filter(({ name }) => tools.includes(name));
  const named = tools.flatMap((tool) => (Object.hasOwn(toolExtensions, tool) ? (toolExtensions[tool] ?? []) : []));
  const configured = [...extensions, ...named].map((source) =>
    /^\w{2,}:/.test(source) ? source : resolveUserPath(agentDir(), source),
  );
  const found = registry
    .filter(({ name }) => !Object.hasOwn(toolExtensions, name))
    .map(({ sourceInfo }) => sourceInfo.path);
  const unloadable = registry.filter(
    ({ name, sourceInfo: { path, source } }) =>
      !isAbsolute(path) && source !== "builtin" && !isMcp(name) && !Object.hasOwn(toolExtensions, name),
  );
  // Pi's own tool of that name would work somewhere else than the parent's.
  if (unloadable.length > 0) {
    const names = nameList(unloadable.map(({ name }) => name));
    throw new Error(
      `No extension file provides ${names}, so a thread cannot have the same. Name one in threads.toolExtensions.`,
    );
  }
  const plain = (name: string | undefined): string | undefined => name?.replace(/\W/g, "_");
  const namespaces = registry.filter(({ name }) => isMcp(name)).map(({ namespace }) => plain(namespace?.name));
  const servers = namespaces.length > 0 ? [...mcpServers(session.pi, session.ctx)] : [];
  return {
    extensions: [...new Set([...configured, ...found.filter(isAbsolute)])],
    mcpServers: servers
      .filter(([name]) => namespaces.includes(plain(`mcp__${name}`)))
      .map(([name, config]) => ({
        name,
        source: "weft",
        config: { ...config, enabled: true, exposure: "direct", toolExposure: {} },
      })),
  };
}
