import { lazy } from "../../effects/lazy.ts";
import { type CommandHandler, done, refused } from "../command.ts";

const loadLog = lazy(() => import("./log.ts"));
const loadDoctor = lazy(() => import("./doctor.ts"));
const loadPrune = lazy(() => import("./prune.ts"));
const loadThreads = lazy(() => import("../threads/command.ts"));

const USAGE = `Usage: /weft <action>
  log           What happened, what it cost and what to do next
  state         The goal and the threads, as JSON
  doctor        Roles, models, tools, hooks and settings as Weft sees them
  prune [days]  Delete old transcripts and merged worktrees
  threads …     The same as /subagents`;

export const weftCommand: CommandHandler = async (weft, args, ctx) => {
  const [typed = "", verb = ""] = /^\s*(\S*)\s*/.exec(args) ?? [];
  const rest = args.slice(typed.length);
  switch (verb.toLowerCase()) {
    case "":
      return done(USAGE, { code: "usage" });
    case "state":
      return done(JSON.stringify(await weft.snapshot()), { code: "state" });
    case "log":
      return done(weft.runtime ? (await loadLog()).logText(weft.runtime) : "Nothing has happened on this branch yet.");
    case "doctor":
      return done(await (await loadDoctor()).doctorText(weft));
    case "prune":
      return (await loadPrune()).pruneCommand(weft, rest, ctx);
    case "threads":
      return (await loadThreads()).threadsCommand(weft, rest, ctx);
    default:
      return refused({ code: "usage", message: `"${verb}" is not an action.\n${USAGE}` });
  }
};
