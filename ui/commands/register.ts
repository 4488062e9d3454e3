import { lazy } from "../../effects/os/lazy.ts";
import type { CommandContext, CommandHandler, Reply } from "./handler.ts";

const loadRun = lazy(() => import("./run.ts"));
const loadGoal = lazy(() => import("./goal.ts"));
const loadThreads = lazy(() => import("./subagents.ts"));
const loadReports = lazy(() => import("./weft.ts"));
const loadInit = lazy(() => import("./init.ts"));
const loadSmall = lazy(() => import("./small.ts"));
const loadCompletions = lazy(() => import("./completions.ts"));

const from =
  <Name extends string>(load: () => Promise<Record<Name, CommandHandler>>, name: Name): CommandHandler =>
  async (...args) =>
    (await load())[name](...args);

const COMMANDS: Record<string, [description: string, run: CommandHandler]> = {
  goal: [
    "Set a goal to work on until it is done, or show, pause, resume, edit or clear it",
    from(loadGoal, "goalCommand"),
  ],
  subagents: ["Watch and control threads", from(loadThreads, "threadsCommand")],
  weft: ["Weft's log, diff, undo and upkeep", from(loadReports, "weftCommand")],
  init: ["Write a short AGENTS.md for this repository", from(loadInit, "initCommand")],
  variants: ["Choose a thinking level", from(loadSmall, "variantsCommand")],
  clear: ["Start a new session", from(loadSmall, "clearCommand")],
  exit: ["Quit Pi", from(loadSmall, "exitCommand")],
};

/** Registers every slash command. The code behind each loads at its first use. */
export function registerCommands(context: CommandContext): void {
  const { pi } = context.session;
  const runCommand = async (name: string, args: string, run: (args: string) => Promise<Reply>): Promise<void> =>
    (await loadRun()).runCommand(context, name, args, run);
  for (const [name, [description, run]] of Object.entries(COMMANDS)) {
    pi.registerCommand(name, {
      description,
      getArgumentCompletions: async (typed) => (await loadCompletions()).complete(context, name, typed),
      handler: (args, ctx) => runCommand(name, args, (rest) => run(context, rest, ctx)),
    });
  }
  // Pi ends a command's name only at a space, so a brief pasted below "/goal" would go to the model as chat.
  pi.on("input", async ({ text }) => {
    const isOurs = /^\/goal[\t\r\n]/.test(text) && pi.getCommands().some(({ name }) => name === "goal");
    if (isOurs)
      await runCommand("goal", text.slice("/goal".length), async (rest) =>
        (await loadGoal()).goalCommand(context, rest),
      );
    return { action: isOurs ? "handled" : "continue" };
  });
}
