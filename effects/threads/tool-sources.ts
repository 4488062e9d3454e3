import { existsSync, readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import {
  CONFIG_DIR_NAME,
  getAgentDir,
  type McpServerConfig,
  type McpServerEntry,
} from "@earendil-works/pi-coding-agent";
import { resolveUserPath } from "../paths.ts";
import { isMcp } from "../roles/tool-names.ts";
import type { Session } from "../session.ts";

/** Pi exports no reader for its MCP files. A project's entry is laid over the user's. */
function mcpServers({ pi, ctx }: Session): Map<string, McpServerConfig> {
  const servers = new Map(pi.getMcpServers().map(({ name, config }) => [name, config as McpServerConfig]));
  const folders = [getAgentDir(), ...(ctx.isProjectTrusted() ? [join(ctx.cwd, CONFIG_DIR_NAME)] : [])];
  for (const path of folders.map((folder) => join(folder, "mcp.json")).filter(existsSync)) {
    const file = JSON.parse(new TextDecoder().decode(readFileSync(path))) as {
      mcpServers?: Record<string, McpServerConfig>;
    };
    for (const [name, config] of Object.entries(file.mcpServers ?? {})) {
      const isComplete = "command" in config || "url" in config;
      servers.set(name, isComplete ? config : Object.assign({}, servers.get(name), config));
    }
  }
  return servers;
}

/** What a child must load to have these tools. It is looked up at each launch: a session file never names code to run. */
export function toolSources(
  session: Session,
  tools: readonly string[],
): { extensions: string[]; mcpServers: McpServerEntry[] } {
  const { toolExtensions, extensions } = session.settings.threads;
  const registry = session.pi.getAllTools().filter(({ name }) => tools.includes(name));
  const named = tools.flatMap((tool) => (Object.hasOwn(toolExtensions, tool) ? (toolExtensions[tool] ?? []) : []));
  const configured = [...extensions, ...named].map((source) =>
    /^\w{2,}:/.test(source) ? source : resolveUserPath(getAgentDir(), source),
  );
  const found = registry
    .filter(({ name }) => !Object.hasOwn(toolExtensions, name))
    .map(({ sourceInfo }) => sourceInfo.path);
  const plain = (name: string | undefined): string | undefined => name?.replace(/\W/g, "_");
  const namespaces = registry.filter(({ name }) => isMcp(name)).map(({ namespace }) => plain(namespace?.name));
  const servers = namespaces.length > 0 ? [...mcpServers(session)] : [];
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
