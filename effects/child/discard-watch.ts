import { statsAt } from "../files/paths.ts";
import { inBatches } from "../os/batches.ts";
import { addNotes, readNotes } from "../worktrees/label.ts";

const DISCARDS = /\bgit\b[^\n;&|]*\s(stash|reset|restore|checkout|switch|clean)\b/;
const RUNS_SCRIPT =
  /(^|[;&|(\n])\s*(\S*\/\S+|(ba|z)?sh|source|\.|npm|npx|pnpm|yarn|bun|node|python\S*|make|just)(\s|[;&|)]|$)/;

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
  // A script may run Git too, which shows in the index. So does a harmless call, which is let off if there is no script.
  const isHarmless = !namesDiscard && /\bgit\b/.test(command) && !RUNS_SCRIPT.test(command);
  if (uncommitted.length === 0 || isHarmless) return undefined;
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
