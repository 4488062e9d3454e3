import { existsSync } from "node:fs";
import { type ExtensionContext, SessionManager } from "@earendil-works/pi-coding-agent";
import { clip } from "../../reducers/text.ts";
import { type CommandHandler, done, refused } from "../command.ts";
import { perform } from "./actions.ts";
import { ACTIONS, cleanRequest, type ThreadRequest } from "./request.ts";

const USAGE = `Usage: /subagents <action>
  list
  spawn <role> <task>
  inspect | merge <thread>
  wait [<thread>] [ms]
  steer <thread> <message>
  interrupt <thread | all> [--force]
  collect <thread | all> [offset]
  resume <thread | all> [task]
  close <thread | all>`;

/** Splits off the first word, which may be in quotes. The rest stays as it was typed. */
function firstWord(text: string): [word: string, rest: string] {
  const match = /^\s*(?:"([^"]*)"|(\S*))\s*/.exec(text);
  return [match?.[1] ?? match?.[2] ?? "", text.slice(match?.[0].length)];
}

function parse(action: ThreadRequest["action"], args: string): ThreadRequest {
  const force = action === "interrupt" && /(^|\s)--force\b/.test(args);
  const [first, rest] = firstWord(force ? args.replace("--force", "") : args);
  if (action === "spawn") return cleanRequest({ agent: first, task: rest });
  // Ids have eight digits and may lack a letter; no sensible wait is that long.
  if (action === "wait" && /^\d{1,7}$/.test(first) && !rest) return cleanRequest({ action, timeoutMs: first });
  const restField = action === "wait" ? "timeoutMs" : action === "collect" ? "offset" : "message";
  return cleanRequest({ action, threadId: first, force, [restField]: rest });
}

/** Pi writes no file until a session holds a message, and a thread that is not on disk would be lost in a crash. */
function saveFreshSession({ sessionManager }: ExtensionContext, args: string): void {
  const file = sessionManager.getSessionFile();
  if (!file || existsSync(file) || !(sessionManager instanceof SessionManager)) return;
  const content = `[Weft] The user ran /subagents ${clip(args.trim(), 200)}`;
  sessionManager.appendMessage({ role: "user", content, timestamp: Date.now() });
}

export const threadsCommand: CommandHandler = async (weft, args, ctx) => {
  const [verb, rest] = firstWord(args);
  if (!verb && weft.openPanel) return done(USAGE, { shown: true, afterwards: weft.openPanel });
  if (!verb) return done(USAGE, { code: "usage" });
  const action = ACTIONS.find((one) => one === verb.toLowerCase());
  if (!action) return refused({ code: "usage", message: `"${verb}" is not an action.\n${USAGE}` });
  const request = parse(action, rest);
  if (action === "spawn" && request.task) (await weft.pool()).warm();
  const runtime = await weft.load();
  const answer = await perform(runtime, request, { byModel: false });
  if (["no_target", "no_message", "bad_shape"].includes(answer.code))
    return { ...answer, message: `/subagents ${action} lacks an argument.\n${USAGE}` };
  if (answer.ok && action === "spawn") saveFreshSession(ctx, args);
  if (!ctx.hasUI && answer.ok && (action === "spawn" || action === "resume")) await runtime.untilQuiet();
  return answer;
};
