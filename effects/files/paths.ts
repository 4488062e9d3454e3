// Paths inside a checkout, as Git writes them: relative, with forward slashes. A folder in a list ends in a slash.
import { createHash } from "node:crypto";
import { createReadStream, type Stats } from "node:fs";
import { lstat, mkdtemp, readdir, readlink, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, relative, sep } from "node:path";
import { pipeline } from "node:stream/promises";

/** The folders that hold `path`, innermost first. */
export function foldersOf(path: string): string[] {
  const folders: string[] = [];
  for (let end = path.lastIndexOf("/", path.length - 2); end > 0; end = path.lastIndexOf("/", end - 1))
    folders.push(path.slice(0, end));
  return folders;
}

/** Whether the list names `path`, or a folder that holds it. */
export const isListed = (list: ReadonlySet<string>, path: string): boolean =>
  list.size > 0 && (list.has(path) || foldersOf(path).some((folder) => list.has(`${folder}/`)));

export const gitPath = (root: string, absolute: string): string => relative(root, absolute).replaceAll(sep, "/");

/** What is at a path itself, if anything. */
export const statsAt = (...parts: string[]): Promise<Stats | undefined> => lstat(join(...parts)).catch(() => undefined);

export const removeAll = (path: string): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });

export async function inTemporaryFolder<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), "weft-"));
  try {
    return await use(folder);
  } finally {
    await removeAll(folder);
  }
}

export async function filesBelow(root: string, folder: string): Promise<string[]> {
  const entries = await readdir(join(root, folder), { recursive: true, withFileTypes: true });
  return entries.flatMap((entry) => (entry.isDirectory() ? [] : [gitPath(root, join(entry.parentPath, entry.name))]));
}

/** Equal for a file that has not been written or replaced. */
export const stampOf = (stats: Stats | undefined): string | undefined =>
  stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`;

/** The id that Git gives to this file or link. */
export async function blobId(path: string, stats: Stats): Promise<string> {
  const hash = createHash("sha1").update(`blob ${stats.size}\0`);
  if (stats.isSymbolicLink()) hash.update(await readlink(path, "buffer"));
  else if (stats.isFile()) await pipeline(createReadStream(path), hash, { end: false });
  return hash.digest("hex");
}

/** Git gives a name that is not UTF-8 in a form that does not lead back to the file. */
export const isUnnamable = (path: string): boolean => path.includes("\uFFFD");
