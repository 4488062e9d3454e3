// What a worktree needs of the checkout's unrecorded files to run its tests.

import { existsSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { LIMITS } from "../../reducers/limits.ts";
import { isCache, isDependency } from "../files/exclusions.ts";
import { filesBelow, isListed, statsAt } from "../files/paths.ts";
import type { Scan, Scanner } from "../files/scanner.ts";
import { inBatches, select } from "../os/batches.ts";
import { inWorker, SIZE_OF } from "../os/worker.ts";
import { addNotes, type Label, readNotes } from "./label.ts";
import { discard } from "./trash.ts";

const INCLUDE_FILE = ".worktreeinclude";

/** Sorts what the checkout has beyond `scan` into what is copied and what stays absent. */
export async function planCopies(
  scanner: Scanner,
  scan: Scan,
  withDependencies: boolean,
): Promise<Pick<Label, "copies" | "absent">> {
  const includeFile = join(scanner.root, INCLUDE_FILE);
  const [ignored, named] = await Promise.all([
    scanner.ignored(),
    existsSync(includeFile) ? scanner.matching(includeFile) : [],
  ]);
  const isPackages = (path: string): boolean => /(^|\/)node_modules\/?$/.test(path);
  const copies = new Set([
    ...(withDependencies ? ignored.filter(isPackages) : []),
    // A rule such as `.env` also matches inside packages.
    ...named.filter((path) => isPackages(path) || !/(^|\/)node_modules\//.test(path)),
  ]);
  const isMissed = (path: string): boolean => isDependency(path) || /venv\/$/.test(path) || !isCache(path);
  const absent = [...ignored, ...scan.unrecorded].filter((path) => !isListed(copies, path) && isMissed(path));
  return { copies: [...copies], absent: absent.filter((path) => withDependencies || !isPackages(path)) };
}

/** Gives the size of each path in `data`, with the folders among them split one level down. */
const MEASURE = `${SIZE_OF}
const partsOf = (file) => fs.statSync(path.join(data.from, file), { throwIfNoEntry: false })?.isDirectory()
  ? fs.readdirSync(path.join(data.from, file)).map((name) => path.join(file, name))
  : [file];
return data.paths.flatMap(partsOf).map((file) => ({ file, bytes: sizeOf(path.join(data.from, file)) }));`;

// Links or hard links would let the child change the user's files. What is there already is the child's.
// A link to a package is pointed at the worktree's own if that is in the checkout, and else at the same place as before.
const COPY = `
const retarget = (from, to) => {
  const stats = fs.lstatSync(from);
  if (stats.isDirectory() && path.basename(from).startsWith("@"))
    for (const name of fs.readdirSync(from)) retarget(path.join(from, name), path.join(to, name));
  if (!stats.isSymbolicLink()) return;
  const target = fs.readlinkSync(from);
  const way = path.relative(data.from, path.resolve(path.dirname(from), target));
  const isOutside = way.split(path.sep)[0] === ".." || path.isAbsolute(way);
  if (isOutside === path.isAbsolute(target)) return;
  fs.unlinkSync(to);
  fs.symlinkSync(path.resolve(isOutside ? data.from : data.to, way), to, "junction");
};
for (const file of data.paths) {
  const [from, to] = [path.join(data.from, file), path.join(data.to, file)];
  if (!fs.lstatSync(from, { throwIfNoEntry: false })) continue;
  const isNew = !fs.lstatSync(to, { throwIfNoEntry: false });
  fs.cpSync(from, to, { recursive: true, force: false, verbatimSymlinks: true, mode: fs.constants.COPYFILE_FICLONE });
  if (isNew) retarget(from, to);
}`;

/** Copies `paths` from the checkout, by cloning where the file system can. It throws the cause if it does not. */
export async function makeCopies(
  from: string,
  to: string,
  paths: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  const parts = await inWorker<Array<{ file: string; bytes: number }>>(MEASURE, { from, paths }, signal);
  const { bavail, bsize } = await statfs(to);
  if (bavail * bsize - parts.reduce((sum, { bytes }) => sum + bytes, 0) < LIMITS.freeDiskBytes)
    throw new Error("that would leave under 2 GB free on the disk");
  const workers = Math.min(4, availableParallelism(), parts.length);
  const shares = Map.groupBy(
    parts.sort((a, b) => b.bytes - a.bytes),
    (_part, index) => index % workers,
  );
  const copying = [...shares.values()].map((share) =>
    inWorker(COPY, { from, to, paths: share.map(({ file }) => file) }, signal),
  );
  await Promise.allSettled(copying);
  await Promise.all(copying);
}

/** The files that the child has made or changed in copies other than dependencies and caches. */
export async function editedCopies(path: string, { copies }: Label): Promise<string[]> {
  const { copiedAt, editedCopies: known = [] } = readNotes(path);
  if (copiedAt === undefined) return known;
  const filesOf = async (copy: string): Promise<string[]> =>
    (await statsAt(path, copy))?.isDirectory() ? filesBelow(path, copy) : [copy];
  const files = (
    await inBatches(
      copies.filter((copy) => !isCache(copy)),
      filesOf,
    )
  )
    .flat()
    .filter((file) => !isCache(file));
  const changed = await select(files, async (file) => ((await statsAt(path, file))?.ctimeMs ?? 0) > copiedAt);
  return [...new Set([...known, ...changed])];
}

/** Takes the copies out again, but not one that the child has changed. */
export async function removeCopies(path: string, label: Label): Promise<void> {
  const edited = await editedCopies(path, label);
  addNotes(path, { copiedAt: undefined, editedCopies: edited });
  const kept = [...edited, ...(readNotes(path).wrote ?? [])];
  const isEdited = (copy: string): boolean =>
    !isDependency(copy) && kept.some((file) => isListed(new Set([copy]), file));
  const untouched = label.copies.filter((copy) => !isEdited(copy)).map((copy) => join(path, copy.replace(/\/$/, "")));
  await discard(untouched.filter(existsSync));
}
