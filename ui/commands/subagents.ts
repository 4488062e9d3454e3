import { saveFreshSession } from "../../effects/pi/fresh-session.ts";
import { clip } from "../../reducers/text.ts";
import { perform } from "../tools/thread-actions.ts";
import { cleanRequest } from "../tools/thread-request.ts";
import { ACTION_NAMES, type ActionName, specOf, type ThreadRequest } from "../tools/thread-schema.ts";
import { type CommandHandler, done, refused } from "./handler.ts";

const USAGE = [
  "Usage: /subagents <action>",
  ...ACTION_NAMES.map((action) => `  ${action} ${specOf(action).command.usage}`.trimEnd()),
].join("\n");

/** Splits off the first word, which may be in quotes. The rest stays as it was typed. */
function firstWord(text: string): [word: string, rest: string] {
  const match = /^\s*(?:"([^"]*)"|(\S*))\s*/.exec(text);
  return [match?.[1] ?? match?.[2] ?? "", text.slice(match?.[0].length)];
}

function parse(action: ActionName, args: string): ThreadRequest {
  const { fields, command } = specOf(action);
  const force = fields.includes("force") && /(^|\s)--force\b/.test(args);
  const [first, rest] = firstWord(force ? args.replace("--force", "") : args);
  // Ids have eight digits and may lack a letter; no sensible wait is that long.
  if (action === "wait" && /^\d{1,7}$/.test(first) && !rest) return cleanRequest({ action, timeoutMs: first });
  return cleanRequest({ action, force, [command.first ?? ""]: first, [command.rest ?? ""]: rest });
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
  const answer = await perform(session, runtime, request, { byModel: false });
  if (["no_target", "no_message", "bad_shape"].includes(answer.code))
    return { ...answer, message: `/subagents ${action} lacks an argument.\n${USAGE}` };
  if (answer.ok && action === "spawn")
    saveFreshSession(ctx.sessionManager, `[Weft] The user ran /subagents ${clip(args.trim(), 200)}`);
  if (!ctx.hasUI && answer.ok && (action === "spawn" || action === "resume")) await runtime.untilQuiet();
  return answer;
};
