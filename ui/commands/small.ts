import { getSupportedThinkingLevels } from "@earendil-works/pi-ai";
import { ThinkingSelectorComponent } from "@earendil-works/pi-coding-agent";
import { customDialog } from "../views/custom-dialog.ts";
import { type CommandHandler, done, type Reply, refused } from "./handler.ts";

const needsPerson = (command: string): Reply =>
  refused({ code: "no_ui", message: `${command} needs a person to answer, and this mode has none.` });

export const variantsCommand: CommandHandler = async ({ session, terminal }, args, ctx) => {
  if (!ctx.model) return refused({ code: "no_model", message: "No model is selected. Choose one with /model." });
  const levels = getSupportedThinkingLevels(ctx.model);
  const typed = args.trim().toLowerCase();
  if (!typed && !ctx.hasUI) return needsPerson("/variants without a level");
  const title = `Thinking level (now ${session.pi.getThinkingLevel()})`;
  // Pi's plain selector cannot open on the current level.
  const choose = (signal: AbortSignal): Promise<string | undefined> =>
    terminal
      ? customDialog<string | undefined>(
          session,
          { title, signal, dismissed: undefined },
          (_theme, _rows, close) =>
            new ThinkingSelectorComponent(session.pi.getThinkingLevel(), levels, close, () => close(undefined)),
        )
      : ctx.ui.select(title, levels, { signal });
  const chosen = typed || (await session.user.dialog(title, choose));
  if (!chosen) return done("The thinking level is unchanged.", { code: "cancelled" });
  const level = levels.find((one) => one === chosen);
  if (!level)
    return refused({
      code: "bad_level",
      message: `${ctx.model.name} has no level "${chosen}". Choose from: ${levels.join(", ")}.`,
    });
  session.pi.setThinkingLevel(level);
  return done(`Thinking level: ${level}.`);
};

export const clearCommand: CommandHandler = async ({ session }, _args, ctx) => {
  if (!ctx.hasUI) return needsPerson("/clear");
  const agreed = await session.user.confirm("Start a new session?", "This one stays available under /resume.");
  if (!agreed) return done("The session is unchanged.", { code: "cancelled" });
  return done("Starting a new session.", { shown: true, afterwards: () => ctx.newSession() });
};

export const exitCommand: CommandHandler = async ({ loader }, _args, ctx) => {
  // Pi shuts down only when idle, which an active goal never is.
  await loader.runtime?.stopAll("Pi quit.");
  const afterwards = (): undefined => {
    ctx.shutdown();
    if (!ctx.isIdle()) ctx.abort();
  };
  return done("Quitting.", { shown: true, afterwards });
};
