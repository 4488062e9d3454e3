import { lazy } from "../../effects/os/lazy.ts";
import { commandLine } from "../../effects/pi/command-line.ts";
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
    async (context, args) => {
      const images = context.takeImages();
      return (await loadGoal()).goalCommand(context, args, { images });
    },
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
  // Pi takes it for chat if a brief is pasted below "/goal", or if files or piped text are put before it.
  let firstPrompt = commandLine().messages[0];
  pi.on("input", async ({ text, images = [], source }) => {
    if (source === "extension" && !/^\/goal[\t\r\n]/.test(text)) return { action: "continue" };
    const typed = firstPrompt && text.endsWith(firstPrompt) ? firstPrompt : text;
    firstPrompt = undefined;
    if (!/^\/goal(\s|$)/.test(typed) || !pi.getCommands().some(({ name }) => name === "goal"))
      return { action: "continue" };
    const attachments = { text: text.slice(0, -typed.length), images };
    await runCommand("goal", typed.slice("/goal".length), async (rest) =>
      (await loadGoal()).goalCommand(context, rest, attachments),
    );
    return { action: "handled" };
  });
}
