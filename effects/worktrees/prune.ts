import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { git, headOf } from "../files/git.ts";
import { Scanner } from "../files/scanner.ts";
import { FileStore } from "../files/store.ts";
import { sessionLock } from "../os/lock.ts";
import { realPath, weftPath } from "../os/paths.ts";
import { inWorker, SIZE_OF } from "../os/worker.ts";
import { unregister } from "./convert.ts";
import { removeFolder } from "./folder.ts";
import { isWorktree, type Label, readLabel } from "./label.ts";
import { discard, trashEmptied, trashFolder } from "./trash.ts";
import { readWork, valuablesIn } from "./work.ts";

/** What Weft has left on disk and not touched for a while. */
export interface Leftovers {
  /** One folder for each session. */
  transcripts: string[];
  /** Each with what it holds that exists nowhere else, although its work is merged. */
  worktrees: Map<string, string[]>;
  stores: string[];
  /** Old worktrees that hold work which no checkout has, or that cannot be read. */
  unmerged: string[];
}

async function contentsOf(folder: string): Promise<string[]> {
  return existsSync(folder) ? (await readdir(folder)).map((name) => join(folder, name)) : [];
}

/** `undefined` if its work is not merged. */
async function valuablesOfMerged(path: string, label: Label): Promise<string[] | undefined> {
  if (!isWorktree(path)) return (label.head ?? label.merged) === label.merged ? [] : undefined;
  if (!label.store) {
    const isMerged = (await headOf(path)) === label.merged && (await git(path, ["status", "--porcelain"])) === "";
    const ignored = await git(path, ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
    return isMerged ? ignored.split("\0").filter(Boolean) : undefined;
  }
  const scanner = new Scanner(new FileStore(label.store), path, "prune");
  const work = await readWork(scanner, label, label.merged).finally(() => scanner.dispose());
  const isMerged = work.head === work.base && (!work.diverged || label.head === label.merged);
  return isMerged ? valuablesIn(label, work) : undefined;
}

/** `inUse` holds the transcripts, worktrees and stores that this session needs now. Other open sessions are left alone. */
export async function findLeftovers(
  before: number,
  ownSessionId: string,
  inUse: ReadonlySet<string | undefined>,
): Promise<Leftovers> {
  const isLiveElsewhere = (sessionId: string): boolean =>
    sessionId !== ownSessionId && sessionLock(sessionId).holder() !== undefined;
  const found: Leftovers = { transcripts: [], worktrees: new Map(), stores: [], unmerged: [] };
  const isOld = async (path: string): Promise<boolean> => !inUse.has(path) && (await stat(path)).mtimeMs <= before;
  for (const folder of await contentsOf(weftPath("threads"))) {
    const ages = await Promise.all((await contentsOf(folder)).map(isOld));
    if (ages.every(Boolean) && !isLiveElsewhere(basename(folder))) found.transcripts.push(folder);
  }
  // Before the worktrees, since reading one uses its store.
  for (const folder of await contentsOf(weftPath("stores"))) {
    const sessions = (await contentsOf(join(folder, "indexes"))).map((index) => basename(index).replace(/^\w+-/, ""));
    const isUnused = !inUse.has(basename(folder)) && !sessions.some(isLiveElsewhere);
    if (isUnused && (await isOld(join(folder, "HEAD")).catch(() => isOld(folder)))) found.stores.push(folder);
  }
  for (const file of await contentsOf(realPath(weftPath("worktrees")))) {
    const path = file.replace(/\.json$/, "");
    const label = path === file ? undefined : readLabel(path);
    if (!label) continue;
    const isLeftover = !inUse.has(path) && (await isOld(file)) && !isLiveElsewhere(label.sessionId);
    const valuables = isLeftover ? await valuablesOfMerged(path, label).catch(() => undefined) : undefined;
    if (valuables) found.worktrees.set(path, valuables);
    else found.stores = found.stores.filter((folder) => basename(folder) !== label.store);
    if (isLeftover && !valuables) found.unmerged.push(path);
  }
  return found;
}

export async function removeLeftovers({ transcripts, worktrees, stores }: Omit<Leftovers, "unmerged">): Promise<void> {
  for (const path of worktrees.keys()) {
    const label = readLabel(path);
    // If the repository is gone, so is its record of the worktree.
    if (label && !label.store) await unregister(label.checkout, path).catch(() => {});
    await removeFolder(path);
  }
  await trashEmptied();
  await discard([...transcripts, ...stores, ...(await contentsOf(trashFolder()))]);
  await trashEmptied();
}

/** A file that is hard-linked from a user's repository takes no room of its own. */
const MEASURE = `${SIZE_OF} return data.map((folder) => sizeOf(folder, true));`;

/** Each store, with the bytes that it takes on the disk. */
export async function storeSizes(): Promise<Array<{ folder: string; bytes: number }>> {
  const folders = await contentsOf(weftPath("stores"));
  const sizes = folders.length > 0 ? await inWorker<number[]>(MEASURE, folders) : [];
  return folders.map((folder, index) => ({ folder, bytes: sizes[index] ?? 0 }));
}
