import { findLeftovers, type Leftovers, removeLeftovers } from "../../effects/worktrees/prune.ts";
import { activeGoal, openMerges, openThreads, type State, worktreeOf } from "../../machines/state.ts";
import { nameList, plural } from "../../reducers/text.ts";
import { type CommandHandler, done, refused } from "./handler.ts";

const DEFAULT_DAYS = 30;
const DAY_MS = 24 * 60 * 60_000;
const LISTED_PATHS = 12;

const lines = (texts: readonly string[]): string => texts.map((text) => `\n  ${text}`).join("");

const listOf = (paths: string[]): string =>
  lines([
    ...paths.slice(0, LISTED_PATHS),
    ...(paths.length > LISTED_PATHS ? [`and ${paths.length - LISTED_PATHS} more`] : []),
  ]);

function inUse(state: State): Array<string | undefined> {
  const threads = [...openThreads(state), ...openMerges(state).map(({ thread }) => thread)];
  const worktrees = threads.map((thread) => worktreeOf(state, thread));
  return [
    ...threads.flatMap((thread) => [thread.transcript, ...thread.earlierTranscripts]),
    ...worktrees.flatMap((worktree) => [worktree?.path, worktree?.store]),
    activeGoal(state) || threads.length > 0 ? state.record.store : undefined,
  ];
}

/** Everything that would go. What exists nowhere else is always named. */
function describe({ transcripts, worktrees, stores }: Leftovers): string {
  const { plain = [], holding = [] } = Object.groupBy(worktrees, ([, valuables]) =>
    valuables.length > 0 ? "holding" : "plain",
  );
  const named = holding.map(([path, valuables]) => `${path}, with ${nameList(valuables)}`);
  return listOf([...transcripts, ...plain.map(([path]) => path), ...stores]) + lines(named);
}

export const pruneCommand: CommandHandler = async ({ session, loader }, args, ctx) => {
  const days = args.trim() === "" ? DEFAULT_DAYS : Number(args);
  if (!(days >= 0))
    return refused({ code: "bad_option", message: `"${args.trim()}" is not a number of days. Try /weft prune 30.` });
  await loader.runtime?.recorder.settled();
  const before = Date.now() - days * DAY_MS;
  const find = (): Promise<Leftovers> =>
    findLeftovers(
      before,
      ctx.sessionManager.getSessionId(),
      new Set(loader.runtime && inUse(loader.runtime.store.state)),
    );
  const found = await find();
  const { transcripts, worktrees, stores, unmerged } = found;
  const kept = unmerged.length > 0 ? `\nKept, because they hold unmerged work:${listOf(unmerged)}` : "";
  if (transcripts.length + worktrees.size + stores.length === 0)
    return done(`Nothing to delete is older than ${plural(days, "day")}.${kept}`);
  const what = `the transcripts of ${plural(transcripts.length, "session")}, ${plural(worktrees.size, "merged worktree")} and ${plural(stores.length, "store")}`;
  if (!ctx.hasUI)
    return refused({
      code: "no_ui",
      message: `Deleting ${what} needs a yes, and this mode has nobody to ask:${describe(found)}${kept}`,
    });
  const loss = "Threads lose their conversations, and goals their diff and undo.";
  if (!(await session.user.confirm(`Delete ${what}?`, loss + describe(found))))
    return done(`Nothing was deleted.${kept}`, { code: "cancelled" });
  // Something may have come back into use, or gained a file, while the question was open.
  const still = await find();
  const isAsShown = ([path, valuables]: [string, string[]]): boolean =>
    worktrees.get(path)?.join() === valuables.join();
  const agreed = new Map([...still.worktrees].filter(isAsShown));
  await removeLeftovers({
    transcripts: still.transcripts.filter((path) => transcripts.includes(path)),
    worktrees: agreed,
    stores: agreed.size === still.worktrees.size ? still.stores.filter((path) => stores.includes(path)) : [],
  });
  return done(`Deleted ${what}.${kept}`);
};
