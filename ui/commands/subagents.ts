import { setTimeout as sleep } from "node:timers/promises";
import type { Theme } from "@earendil-works/pi-coding-agent";
import { saveFreshSession } from "../../effects/pi/fresh-session.ts";
import { clip } from "../../reducers/text.ts";
import type { Answer } from "../tools/thread-actions.ts";
import { perform } from "../tools/thread-actions.ts";
import { cleanRequest } from "../tools/thread-request.ts";
import { ACTION_NAMES, type ActionName, specOf, type ThreadRequest } from "../tools/thread-schema.ts";
import { causeOf, spokenLines } from "../views/spoken.ts";
import { forScripts } from "./files.ts";
import type { Reply } from "./handler.ts";
import { type CommandHandler, done, refused } from "./handler.ts";

const USAGE = [
  "Usage: /subagents <action>",
  ...ACTION_NAMES.map((action) => `  ${action} ${specOf(action).command.usage}`.trimEnd()),
].join("\n");

const QUICK_MS = 500;

/** Splits off the first word, which may be in quotes. The rest stays as it was typed. */
function firstWord(text: string): [word: string, rest: string] {
  const match = /^\s*(?:"([^"]*)"|(\S*))\s*/.exec(text);
  return [match?.[1] ?? match?.[2] ?? "", text.slice(match?.[0].length)];
}

function parse(action: ActionName, args: string): ThreadRequest {
  const { fields, command } = specOf(action);
  const force = fields.includes("force") && /(^|\s)--force\b/.test(args);
  const [option = "", branch] = (fields.includes("branch") && /(?:^|\s)--branch(?:[=\s]+(\S*)|$)/.exec(args)) || [];
  if (option && !branch) throw new Error("--branch needs a name for the new branch.");
  const [first, rest] = firstWord(force ? args.replace("--force", "") : args.replace(option, ""));
  // A slip must not change the files when a branch was meant.
  if (action === "merge" && rest) throw new Error(`Usage: /subagents merge ${command.usage}`);
  if (action === "roles") return cleanRequest({ action, message: args });
  // Ids have eight digits and may lack a letter; no sensible wait is that long.
  if (action === "wait" && /^\d{1,7}$/.test(first) && !rest) return cleanRequest({ action, timeoutMs: first });
  return cleanRequest({ action, force, branch, [command.first ?? ""]: first, [command.rest ?? ""]: rest });
}

/** An answer is worded for the model, and a person at the terminal reads it otherwise. */
function inTerminal(answer: Answer, { action, threadId }: ThreadRequest, theme: Theme): Answer & Reply {
  const { ok, message, range } = answer;
  if (range && range.from !== range.to) return { ...answer, diff: { title: `Changes of ${threadId}`, range } };
  if (!ok) return { ...answer, message: causeOf(message) };
  const lines = action === "list" ? undefined : spokenLines(message, theme, process.stdout.columns - 2);
  return { ...answer, styled: lines?.map((line) => line.trimEnd()).join("\n") };
}

export const threadsCommand: CommandHandler = async ({ session, loader, terminal }, args, ctx) => {
  const [verb, rest] = firstWord(args);
  if (!verb && terminal) return done(USAGE, { shown: true, afterwards: terminal.openPanel });
  if (!verb) return done(USAGE, { code: "usage" });
  const action = ACTION_NAMES.find((one) => one === verb.toLowerCase());
  if (!action) return refused({ code: "usage", message: `"${verb}" is not an action.\n${USAGE}` });
  const request = parse(action, rest);
  if (action === "spawn" && request.task) await loader.warm();
  const runtime = await loader.load();
  const answering = perform(session, runtime, request, { byModel: false }).then((answer) =>
    terminal ? inTerminal(answer, request, ctx.ui.theme) : answer,
  );
  // Pi's editor takes no other command while this one runs.
  const mayWait = terminal && (action === "merge" || action === "wait");
  const answer = await (mayWait ? Promise.race([answering, sleep(QUICK_MS)]) : answering);
  if (!answer)
    return done(
      `${action === "merge" ? "The merge is under way, or waits for its turn" : "Waiting"}. Escape ends the wait.`,
      { later: answering },
    );
  if (["no_target", "no_message", "bad_shape"].includes(answer.code))
    return { ...answer, message: `/subagents ${action} lacks an argument.\n${USAGE}` };
  if (answer.ok && action === "spawn")
    saveFreshSession(ctx.sessionManager, `[Weft] The user ran /subagents ${clip(args.trim(), 200)}`);
  if (!ctx.hasUI && answer.ok && (action === "spawn" || action === "resume")) await runtime.untilQuiet();
  return { ...answer, ...(answer.range && forScripts(answer.range)) };
};
