import { randomUUID } from "node:crypto";
import { mkdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { removeAll } from "../files/paths.ts";
import { inBatches } from "../os/batches.ts";
import { weftPath } from "../os/paths.ts";
import { inWorker } from "../os/worker.ts";

export const trashFolder = (): string => weftPath("worktrees", ".trash");

const deleting = new Set<Promise<unknown>>();

/** Takes these paths away at once, and deletes them in the background. `/weft prune` takes what a crash leaves. */
export async function discard(paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return;
  const bin = join(trashFolder(), randomUUID());
  await mkdir(bin, { recursive: true, mode: 0o700 });
  await inBatches(paths, (path, index) => rename(path, join(bin, String(index))).catch(() => removeAll(path)));
  const done = inWorker("fs.rmSync(data, { recursive: true, force: true, maxRetries: 3 });", bin)
    .catch(() => {})
    .finally(() => deleting.delete(done));
  deleting.add(done);
}

export const trashEmptied = (): Promise<unknown> => Promise.all(deleting);
