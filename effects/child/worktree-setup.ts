import { writeFileSync } from "node:fs";
import { git, nulSeparated, untrackedFiles } from "../files/git.ts";
import { withSnapshot } from "../files/snapshot.ts";
import { pathIn, readSetup, type SetupRecord, setupFile } from "../files/work.ts";
import { MAX_DELAY_MS } from "../os/clock.ts";
import { runShell } from "../os/shell.ts";
import type { ProgressReporter } from "./progress.ts";
import type { Launch } from "./protocol.ts";

/** Runs `threads.worktreeSetup` once in a worktree, and notes the files that it made: they are not the child's work. */
export async function setUpWorktree(
  { setup, piSettings }: Launch,
  progress: ProgressReporter,
  signal: AbortSignal,
): Promise<void> {
  if (!setup || readSetup(setup.cwd)?.made) return;
  const { command, cwd } = setup;
  const save = (record: SetupRecord): void => writeFileSync(setupFile(cwd), JSON.stringify(record));
  const before = readSetup(cwd)?.before ?? (await untrackedFiles(cwd));
  save({ before });
  progress.callStarted("setup", "worktreeSetup", { command });
  const { failure, output } = await runShell(command, {
    cwd,
    timeoutMs: MAX_DELAY_MS,
    signal,
    shellPath: piSettings.shellPath,
  });
  progress.callEnded("setup", "worktreeSetup", undefined, false);
  if (failure) throw new Error(`threads.worktreeSetup ${failure}. ${output.slice(-1500)}`);
  const fresh = new Set(await untrackedFiles(cwd));
  for (const file of before) fresh.delete(file);
  const staged = await withSnapshot(cwd, (_tree, inIndex) => git(cwd, ["ls-files", "-z", "--stage"], inIndex));
  save({ before, made: nulSeparated(staged).filter((line) => fresh.has(pathIn(line))) });
}
