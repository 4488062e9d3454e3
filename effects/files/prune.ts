import { existsSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { sessionLock } from "../os/lock.ts";
import { realPath, weftPath } from "../os/paths.ts";
import { git } from "./git.ts";
import { differences, setupFile, workSnapshot } from "./work.ts";
import { isWorktree, labelFile, readLabel } from "./worktrees.ts";

/** What Weft has left on disk and not touched for a while. */
export interface Leftovers {
  /** One folder for each session. */
  transcripts: string[];
  worktrees: string[];
  /** Old worktrees that hold work which no checkout has, or that cannot be read. */
  unmerged: string[];
}

async function contentsOf(folder: string): Promise<string[]> {
  return existsSync(folder) ? (await readdir(folder)).map((name) => join(folder, name)) : [];
}

async function isMerged(path: string): Promise<boolean> {
  const merged = readLabel(path)?.merged;
  if (!existsSync(path)) return true;
  return (
    !!merged && isWorktree(path) && (await differences(path, merged, await workSnapshot(path, merged))).length === 0
  );
}

/** `inUse` holds the transcripts and worktrees of this session's running threads. Other open sessions are left alone. */
export async function findLeftovers(
  before: number,
  ownSessionId: string,
  inUse: ReadonlySet<string | undefined>,
): Promise<Leftovers> {
  const isLiveElsewhere = (sessionId: string): boolean =>
    sessionId !== ownSessionId && sessionLock(sessionId).holder() !== undefined;
  const found: Leftovers = { transcripts: [], worktrees: [], unmerged: [] };
  const isOld = async (path: string): Promise<boolean> => !inUse.has(path) && (await stat(path)).mtimeMs <= before;
  for (const folder of await contentsOf(weftPath("threads"))) {
    const ages = await Promise.all((await contentsOf(folder)).map(isOld));
    if (ages.every(Boolean) && !isLiveElsewhere(basename(folder))) found.transcripts.push(folder);
  }
  for (const label of await contentsOf(realPath(weftPath("worktrees")))) {
    const path = label.replace(/\.json$/, "");
    if (path === label || inUse.has(path) || !(await isOld(label)) || isLiveElsewhere(readLabel(path)?.sessionId ?? ""))
      continue;
    found[(await isMerged(path).catch(() => false)) ? "worktrees" : "unmerged"].push(path);
  }
  return found;
}

export async function removeLeftovers({ transcripts, worktrees }: Leftovers): Promise<void> {
  for (const path of worktrees) {
    const checkout = readLabel(path)?.checkout;
    // If the repository is gone, so is its record of the worktree.
    if (checkout) await git(checkout, ["worktree", "remove", "--force", path]).catch(() => {});
  }
  for (const path of [...transcripts, ...worktrees.flatMap((one) => [one, setupFile(one), labelFile(one)])]) {
    await rm(path, { recursive: true, force: true, maxRetries: 3 });
  }
}
