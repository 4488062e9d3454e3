import { lazy } from "../../effects/os/lazy.ts";
import { type CommandHandler, done, refused } from "./handler.ts";

const loadLog = lazy(() => import("../views/log.ts"));
const loadDoctor = lazy(() => import("./doctor.ts"));
const loadFiles = lazy(() => import("./files.ts"));
const loadPrune = lazy(() => import("./prune.ts"));
const loadThreads = lazy(() => import("./subagents.ts"));

/** The actions of `/weft`. Its usage and completion follow from this. */
export const WEFT_ACTIONS: Record<string, { takes?: string; meaning: string; run: CommandHandler }> = {
  log: {
    meaning: "What happened, what it cost and what to do next",
    run: async ({ session, loader: { runtime } }) =>
      done(
        (runtime && (await (await loadLog()).logText(session.ctx, runtime))) ||
          "Nothing has happened on this branch yet.",
      ),
  },
  state: {
    meaning: "The goal and the threads, as JSON",
    run: async ({ loader }) => done(JSON.stringify(loader.snapshot()), { code: "state" }),
  },
  checkpoints: {
    meaning: "When the files changed, how much, and by whom",
    run: async (...args) => (await loadFiles()).checkpointsCommand(...args),
  },
  diff: {
    takes: "[<from> [<to>]]",
    meaning: "What the goal has changed, or between two checkpoints",
    run: async (context, args) => (await loadFiles()).diffCommand(context, args),
  },
  undo: {
    takes: "[--yes] [<n>]",
    meaning: "Take back the goal's changes since a checkpoint, start or passing",
    run: async (...args) => (await loadFiles()).undoCommand(...args),
  },
  doctor: {
    meaning: "Roles, models, tools, hooks and settings as Weft sees them",
    run: async (context) => done(await (await loadDoctor()).doctorText(context)),
  },
  prune: {
    takes: "[days]",
    meaning: "Delete old transcripts, stores and merged worktrees",
    run: async (...args) => (await loadPrune()).pruneCommand(...args),
  },
  threads: {
    takes: "…",
    meaning: "The same as /subagents",
    run: async (...args) => (await loadThreads()).threadsCommand(...args),
  },
};

const USAGE = [
  "Usage: /weft <action>",
  ...Object.entries(WEFT_ACTIONS).map(
    ([name, { takes = "", meaning }]) => `  ${`${name} ${takes}`.padEnd(22)}${meaning}`,
  ),
].join("\n");

export const weftCommand: CommandHandler = async (context, args, ctx) => {
  const [typed = "", verb = ""] = /^\s*(\S*)\s*/.exec(args) ?? [];
  if (!verb) return done(USAGE, { code: "usage" });
  const action = Object.hasOwn(WEFT_ACTIONS, verb.toLowerCase()) ? WEFT_ACTIONS[verb.toLowerCase()] : undefined;
  if (!action) return refused({ code: "usage", message: `"${verb}" is not an action.\n${USAGE}` });
  return action.run(context, args.slice(typed.length), ctx);
};
