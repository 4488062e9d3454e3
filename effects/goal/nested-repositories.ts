// Nested repositories and submodules are not recorded. Their own Git can still tell whether somebody has worked there.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { LIMITS } from "../../reducers/limits.ts";
import { isCache } from "../files/exclusions.ts";
import { git, headOf, nulSeparated } from "../files/git.ts";
import { foldersOf, stampOf, statsAt } from "../files/paths.ts";
import type { Recorder } from "../files/recorder.ts";
import { inBatches } from "../os/batches.ts";
import { digest } from "../os/paths.ts";

const isRepository = (folder: string): boolean => existsSync(join(folder, ".git"));

/** Those among these paths, each with its closing slash. */
export const repositoriesAmong = ({ root }: Recorder, paths: readonly string[]): string[] =>
  paths.filter((path) => path.endsWith("/") && isRepository(join(root, path)));

const list = async (folder: string, ...args: string[]): Promise<string[]> =>
  nulSeparated(await git(folder, ["-c", "core.fsmonitor=false", ...args, "-z"])).filter((path) => !isCache(path));

/** Whether a file there may have been written or deleted after `since`. */
export async function wasWorkedIn(folder: string, since: number): Promise<boolean> {
  const files = await list(folder, "ls-files", "--cached", "--others", "--exclude-standard").catch(() => undefined);
  if (!files) return true;
  // A deletion shows only in the time of a folder.
  const paths = [...new Set(["", ...files, ...files.flatMap(foldersOf)])];
  const answers = await inBatches(paths, async (path) => {
    const stats = await statsAt(folder, path);
    if (stats && stats.ctimeMs > since) return true;
    return (
      !!path && !!stats?.isDirectory() && isRepository(join(folder, path)) && wasWorkedIn(join(folder, path), since)
    );
  });
  return answers.includes(true);
}

/** Equal for an equal commit and equal files, so that a change which is put back is none. Untracked output is none either. */
export async function repositoryContent(folder: string): Promise<string> {
  const head = await headOf(folder).catch(() => "");
  const status = await list(folder, "status", "--porcelain", head ? "-uno" : "-uall", "--no-renames").catch(() => []);
  const files = await inBatches(status, async (line) => {
    const path = join(folder, line.slice(3));
    const stats = await statsAt(path);
    if (stats?.isDirectory() && isRepository(path)) return `${line} ${await repositoryContent(path)}`;
    const isSmall = stats?.isFile() && stats.size <= LIMITS.recordedFileBytes;
    return `${line} ${isSmall ? await readFile(path, "latin1").then(digest, () => "") : stampOf(stats)}`;
  });
  return digest([head, ...files].join("\n"));
}
