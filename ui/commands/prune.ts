import { findLeftovers, type Leftovers, removeLeftovers } from "../../effects/files/prune.ts";
import { openThreads, worktreeOf } from "../../machines/state.ts";
import { plural } from "../../reducers/text.ts";
import { type CommandHandler, done, refused } from "./handler.ts";

const DEFAULT_DAYS = 30;
const DAY_MS = 24 * 60 * 60_000;
const LISTED_PATHS = 12;

const listOf = (paths: string[]): string =>
  [...paths.slice(0, LISTED_PATHS), ...(paths.length > LISTED_PATHS ? [`and ${paths.length - LISTED_PATHS} more`] : [])]
    .map((path) => `\n  ${path}`)
    .join("");

export const pruneCommand: CommandHandler = async ({ session, loader }, args, ctx) => {
  const days = args.trim() === "" ? DEFAULT_DAYS : Number(args);
  if (!(days >= 0))
    return refused({ code: "bad_option", message: `"${args.trim()}" is not a number of days. Try /weft prune 30.` });
  const before = Date.now() - days * DAY_MS;
  const find = (): Promise<Leftovers> => {
    const state = loader.runtime?.store.state;
    const inUse = state
      ? openThreads(state).flatMap((thread) => [
          thread.transcript,
          ...thread.earlierTranscripts,
          worktreeOf(state, thread)?.path,
        ])
      : [];
    return findLeftovers(before, ctx.sessionManager.getSessionId(), new Set(inUse));
  };
  const found = await find();
  const paths = [...found.transcripts, ...found.worktrees];
  const kept = found.unmerged.length > 0 ? `\nKept, because they hold unmerged work:${listOf(found.unmerged)}` : "";
  if (paths.length === 0) return done(`Nothing to delete is older than ${plural(days, "day")}.${kept}`);
  const what = `the transcripts of ${plural(found.transcripts.length, "session")} and ${plural(found.worktrees.length, "merged worktree")}`;
  if (!ctx.hasUI)
    return refused({
      code: "no_ui",
      message: `Deleting ${what} needs a yes, and this mode has nobody to ask:${listOf(paths)}`,
    });
  if (!(await session.user.confirm(`Delete ${what}?`, `Their threads lose their conversations.${listOf(paths)}`))) {
    return done("Nothing was deleted.", { code: "cancelled" });
  }
  // Something may have come back into use while the question was open.
  const still = await find();
  const agreed = (list: string[]): string[] => list.filter((path) => paths.includes(path));
  await removeLeftovers({ ...still, transcripts: agreed(still.transcripts), worktrees: agreed(still.worktrees) });
  return done(`Deleted ${what}.${kept}`);
};
