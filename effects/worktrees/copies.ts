// What a worktree needs of the checkout's unrecorded files to run its tests.
import { existsSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { LIMITS } from "../../reducers/limits.ts";
import { isCache, isDependency } from "../files/exclusions.ts";
import { isListed } from "../files/paths.ts";
import type { Scan, Scanner } from "../files/scanner.ts";
import { inWorker } from "../os/worker.ts";
import { type Label, readNotes } from "./label.ts";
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
const MEASURE = `
const sizeOf = (file) => {
  const stats = fs.lstatSync(file, { throwIfNoEntry: false });
  const inner = stats?.isDirectory() ? fs.readdirSync(file) : [];
  return inner.reduce((sum, name) => sum + sizeOf(path.join(file, name)), (stats?.blocks ?? 0) * 512);
};
const partsOf = (file) => fs.statSync(path.join(data.from, file), { throwIfNoEntry: false })?.isDirectory()
  ? fs.readdirSync(path.join(data.from, file)).map((name) => path.join(file, name))
  : [file];
return data.paths.flatMap(partsOf).map((file) => ({ file, bytes: sizeOf(path.join(data.from, file)) }));`;

// Links or hard links would let the child change the user's files. What is there already is the child's.
const COPY = `
for (const file of data.paths) {
  const [from, to] = [path.join(data.from, file), path.join(data.to, file)];
  if (!fs.lstatSync(from, { throwIfNoEntry: false })) continue;
  fs.cpSync(from, to, { recursive: true, force: false, verbatimSymlinks: true, mode: fs.constants.COPYFILE_FICLONE });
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

/** Takes the copies out again, but not one that the child has written to by name. */
export function removeCopies(path: string, { copies }: Label): Promise<void> {
  const { wrote = [] } = readNotes(path);
  const isEdited = (copy: string): boolean =>
    !isDependency(copy) && wrote.some((file) => isListed(new Set([copy]), file));
  const untouched = copies.filter((copy) => !isEdited(copy)).map((copy) => join(path, copy.replace(/\/$/, "")));
  return discard(untouched.filter(existsSync));
}
