import { lazy } from "../effects/lazy.ts";
import { type CommandHandler, runCommand } from "./command.ts";
import type { Weft } from "./weft.ts";

const loadGoal = lazy(() => import("./goal/command.ts"));
const loadThreads = lazy(() => import("./threads/command.ts"));
const loadReports = lazy(() => import("./reports/command.ts"));
const loadInit = lazy(() => import("./init/command.ts"));
const loadSmall = lazy(() => import("./small-commands.ts"));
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
  weft: ["Weft's log, state, doctor, prune and threads", from(loadReports, "weftCommand")],
  init: ["Write a short AGENTS.md for this repository", from(loadInit, "initCommand")],
  variants: ["Choose a thinking level", from(loadSmall, "variantsCommand")],
  clear: ["Start a new session", from(loadSmall, "clearCommand")],
  exit: ["Quit Pi", from(loadSmall, "exitCommand")],
};

/** Registers every slash command. The code behind each loads at its first use. */
export function registerCommands(weft: Weft): void {
  const { pi } = weft.session;
  for (const [name, [description, run]] of Object.entries(COMMANDS)) {
    pi.registerCommand(name, {
      description,
      getArgumentCompletions: async (typed) => (await loadCompletions()).complete(weft, name, typed),
      handler: (args, ctx) => runCommand(weft, name, args, (rest) => run(weft, rest, ctx)),
    });
  }
  // Pi ends a command's name only at a space, so a brief pasted below "/goal" would go to the model as chat.
  pi.on("input", async ({ text }) => {
    const isOurs = /^\/goal[\t\r\n]/.test(text) && pi.getCommands().some(({ name }) => name === "goal");
    if (isOurs)
      await runCommand(weft, "goal", text.slice("/goal".length), async (rest) =>
        (await loadGoal()).goalCommand(weft, rest),
      );
    return { action: isOurs ? "handled" : "continue" };
  });
}
