import { existsSync, writeFileSync } from "node:fs";
import { MAX_DELAY_MS } from "../clock.ts";
import { untrackedFiles } from "../git/git.ts";
import { setupFile } from "../git/snapshot.ts";
import { runShell } from "../shell.ts";
import type { ChildProgress } from "./child-progress.ts";
import type { Launch } from "./protocol.ts";

/** Runs `threads.worktreeSetup` once in a worktree, and notes the files that it made: they are not the child's work. */
export async function setUpWorktree(
  { setup, piSettings }: Launch,
  progress: ChildProgress,
  signal: AbortSignal,
): Promise<void> {
  if (!setup || existsSync(setupFile(setup.cwd))) return;
  const { command, cwd } = setup;
  const before = new Set(await untrackedFiles(cwd));
  progress.callStarted("setup", "worktreeSetup", { command });
  const { failure, output } = await runShell(command, {
    cwd,
    timeoutMs: MAX_DELAY_MS,
    signal,
    shellPath: piSettings.shellPath,
  });
  progress.callEnded("setup", "worktreeSetup", undefined, false);
  if (failure) throw new Error(`threads.worktreeSetup ${failure}. ${output.slice(-1500)}`);
  writeFileSync(setupFile(cwd), (await untrackedFiles(cwd)).filter((file) => !before.has(file)).join("\0"));
}
