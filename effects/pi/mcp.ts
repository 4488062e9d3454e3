import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  CONFIG_DIR_NAME,
  type ExtensionAPI,
  type ExtensionContext,
  type McpServerConfig,
} from "@earendil-works/pi-coding-agent";
import { agentDir } from "../os/paths.ts";

/** Pi exports no reader for its MCP files. A project's entry is laid over the user's. */
export function mcpServers(pi: ExtensionAPI, ctx: ExtensionContext): Map<string, McpServerConfig> {
  const servers = new Map(pi.getMcpServers().map(({ name, config }) => [name, config as McpServerConfig]));
  const folders = [agentDir(), ...(ctx.isProjectTrusted() ? [join(ctx.cwd, CONFIG_DIR_NAME)] : [])];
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
