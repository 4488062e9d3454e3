import { statsAt } from "../files/paths.ts";
import { inBatches } from "../os/batches.ts";
import { addNotes, readNotes } from "../worktrees/label.ts";

const DISCARDS = /\bgit\b[^\n;&|]*\s(stash|reset|restore|checkout|switch|clean)\b/;

/**
 * Notes which of the user's `uncommitted` files Git may have rewritten during a shell command in the worktree `root`.
 * Call it before the command, and what it returns afterwards. The parent judges by their content what was lost.
 */
export async function watchForDiscards(
  root: string,
  uncommitted: readonly string[],
  command: string,
): Promise<(() => Promise<void>) | undefined> {
  const namesDiscard = DISCARDS.test(command);
  // A command that does not name Git may still run it from a script, which shows in the index.
  if (uncommitted.length === 0 || (!namesDiscard && /\bgit\b/.test(command))) return undefined;
  const stamps = (): Promise<Array<number | undefined>> =>
    inBatches([".git/index", ...uncommitted], async (path) => (await statsAt(root, path))?.ctimeMs);
  const before = await stamps();
  return async () => {
    const after = await stamps();
    if (!namesDiscard && before[0] === after[0]) return;
    const rewritten = uncommitted.filter((_path, index) => before[index + 1] !== after[index + 1]);
    addNotes(root, { rewritten: [...new Set([...(readNotes(root).rewritten ?? []), ...rewritten])] });
  };
}
