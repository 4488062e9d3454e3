import { createHash } from "node:crypto";
import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { getAgentDir, VERSION } from "@earendil-works/pi-coding-agent";

let chosenAgentDir: string | undefined;

/** Pi's agent folder. An SDK script may have given its session another than the usual one. */
export const agentDir = (): string => resolve(chosenAgentDir ?? getAgentDir());

export function useAgentDir(folder: string | undefined): void {
  chosenAgentDir = folder;
}

/** A path in Weft's own folder, which is outside every repository and outside Pi's session list. */
export const weftPath = (...parts: string[]): string => join(agentDir(), "weft", ...parts);

/** A short name for a path or text that is safe on every file system. */
export const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 32);

/** Resolves a path as a user writes it: absolute, `~/…`, or relative to `base`. */
export const resolveUserPath = (base: string, path: string): string =>
  resolve(
    base,
    path.replace(/^~(?=$|[\\/])/, () => homedir()),
  );

/** The root of the Git checkout that holds `folder`, if any. */
export function repositoryRoot(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryRoot(dirname(folder));
}

/** `path` with its links followed, as far as it exists. */
export function realPath(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
}

const DROPS_AT_SIGN = /^1\.(9|10)\./.test(VERSION);

/** Git Bash, Cygwin and WSL name a drive as in `/c/src`. */
const SHELL_DRIVE = /^\/(?:mnt\/|cygdrive\/)?([a-z])(?:\/|$)(?!.*\\)/i;

/** The file that Pi's file tools reach for a `path` argument. */
export function toolPath(cwd: string, written: string): string {
  const path = DROPS_AT_SIGN ? written.replace(/^@/, "") : written;
  if (path.startsWith("file://")) return realPath(fileURLToPath(path));
  return realPath(resolveUserPath(cwd, process.platform === "win32" ? path.replace(SHELL_DRIVE, "$1:/") : path));
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
