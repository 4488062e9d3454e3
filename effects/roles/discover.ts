import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { CONFIG_DIR_NAME } from "@earendil-works/pi-coding-agent";
import { agentDir, repositoryRoot, resolveUserPath } from "../os/paths.ts";
import { messageOf } from "../os/text.ts";
import type { Uses } from "../session/session.ts";
import { blankRole, parseRole, type RoleFile } from "./parse-role.ts";

export interface Role extends RoleFile {
  source: "bundled" | "user" | "roleDirs" | "project";
  path: string;
  content: string;
}

const BUNDLED = fileURLToPath(new URL("../../agents", import.meta.url));
const MAX_FILE_BYTES = 200_000;
const MAX_ENTRIES = 10_000;

const parsed = new Map<string, { stamp: string; content: string; role: RoleFile | undefined }>();

function readRole(path: string, source: Role["source"]): Role[] {
  const name = basename(path).slice(0, -".md".length);
  try {
    const stats = statSync(path);
    if (!stats.isFile()) return [];
    if (stats.size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES} bytes`);
    const stamp = `${stats.ctimeMs} ${stats.size}`;
    let known = parsed.get(path);
    if (known?.stamp !== stamp) {
      const content = readFileSync(path, "utf8");
      known = { stamp, content, role: parseRole(name, content) };
      parsed.set(path, known);
    }
    return known.role ? [{ ...known.role, source, path, content: known.content }] : [];
  } catch (error) {
    return [{ ...blankRole(name), source, path, content: "", broken: messageOf(error) }];
  }
}

/** The role files below a folder. Links are followed, each folder once; hidden folders hold backups. */
function roleFiles(root: string): string[] {
  const files: string[] = [];
  const folders = [root];
  const visited = new Set<string>();
  let entries = 0;
  for (const folder of folders) {
    try {
      const real = realpathSync(folder);
      if (visited.has(real) || entries > MAX_ENTRIES) continue;
      visited.add(real);
      for (const name of readdirSync(folder).sort()) {
        entries++;
        if (name.startsWith(".") || name === "node_modules" || /\.chain\.md$/i.test(name)) continue;
        (/\.md$/i.test(name) ? files : folders).push(join(folder, name));
      }
    } catch {
      // It is absent, or no folder.
    }
  }
  return files;
}

/** Every role file, weakest first. Project roles are read here, but need approval before they are used. */
export function discoverRoles({ ctx, settings }: Uses<"ctx" | "settings">): Role[] {
  const userFolder = join(agentDir(), "agents");
  const projectFolders = new Set(
    [repositoryRoot(ctx.cwd) ?? ctx.cwd, ctx.cwd].map((root) => join(root, CONFIG_DIR_NAME, "agents")),
  );
  const folders: Array<[string, Role["source"]]> = [
    [BUNDLED, "bundled"],
    [userFolder, "user"],
    // Not against the project: a cloned repository could then supply roles unasked.
    ...settings.threads.roleDirs.map((folder): [string, "roleDirs"] => [
      resolveUserPath(agentDir(), folder),
      "roleDirs",
    ]),
    ...[...projectFolders].map((folder): [string, "project"] => [folder, "project"]),
  ];
  return folders.flatMap(([folder, source]) => roleFiles(folder).flatMap((path) => readRole(path, source)));
}
