// Making and removing a worktree's folder.
import { randomUUID } from "node:crypto";
import { mkdir, rm } from "node:fs/promises";
import { basename } from "node:path";
import type { Scanner } from "../files/scanner.ts";
import { realPath, weftPath } from "../os/paths.ts";
import { setupFile } from "./convert.ts";
import { type Label, labelFile, relabel } from "./label.ts";
import { createRepository, type Position } from "./repository.ts";
import { discard } from "./trash.ts";

export const newFolderFor = (checkout: string): string =>
  realPath(weftPath("worktrees", `${basename(checkout)}-${randomUUID().slice(0, 8)}`));

/** Fills the scanner's folder with `label.initial`, as a repository at the first of `positions` that can be had. */
export async function fillFolder(
  scanner: Scanner,
  label: Omit<Label, "submodules">,
  positions: readonly Position[],
): Promise<void> {
  const { root: path, store } = scanner;
  await mkdir(path, { recursive: true, mode: 0o700 });
  try {
    // Without a visit no branch takes the folder for its own, which it is not until it is whole.
    await rm(labelFile(path), { force: true });
    relabel(path, { ...label, submodules: [] });
    const submodules = await createRepository(label.checkout, path, store, positions);
    await scanner.checkOut(label.initial);
    relabel(path, { submodules, absent: [...new Set([...label.absent, ...submodules])] });
  } catch (error) {
    await removeFolder(path);
    throw error;
  }
}

export async function removeFolder(path: string): Promise<void> {
  await discard([path]);
  for (const file of [setupFile(path), labelFile(path)]) await rm(file, { force: true });
}
