import type { Tool } from "@earendil-works/pi-ai";
import { type TUnsafe, Type } from "typebox";
import { lazy } from "../../effects/lazy.ts";
import { isNested } from "../../effects/session.ts";
import type { Weft } from "../weft.ts";
import { ACTIONS, cleanRequest, type ThreadRequest } from "./request.ts";

const loadActions = lazy(() => import("./actions.ts"));

const loadWarmUp = lazy(() => import("./warm-up.ts"));

/** Every byte here is paid for on every request. */
const DESCRIPTION = `Run child agents (threads). They work in the background and their reports wake you: end your turn rather than poll.
spawn: task, or tasks (parallel), or chain (in order; {previous} = prior report). Give agent (a role), or system_prompt and tools; default is read-only. A thread sees only its task unless context is fork. Writers take turns unless isolation is worktree. wait:true returns the reports.
With threadId (id or name): inspect; steer (message; also answers a question); merge (applies a worktree).
With threadId or all:true: wait (timeoutMs ends only the wait); interrupt (force kills); collect (re-read a report, from offset); resume (continue a finished thread; optional task, model); close (dismiss). list takes nothing.`;

const WHEN_ASKED = "\nUse this only when the user asks you to delegate.";

const text = { type: "string" };
const number = { type: "number" };
const flag = { type: "boolean" };

function parameters(): TUnsafe<ThreadRequest> {
  const item = {
    task: text,
    agent: text,
    name: text,
    system_prompt: text,
    tools: { type: "array", items: text },
    cwd: text,
    model: text,
    thinking: text,
    isolation: { type: "string", enum: ["none", "worktree"] },
    context: { type: "string", enum: ["fresh", "fork"] },
    maxRuntimeMs: number,
  };
  const items = { type: "array", items: { type: "object", properties: item } };
  const control = {
    wait: flag,
    threadId: text,
    all: flag,
    message: text,
    timeoutMs: number,
    force: flag,
    offset: number,
  };
  // One flat object with typed fields and string enums: several providers reject anything richer.
  const properties = { action: { type: "string", enum: ACTIONS }, ...item, tasks: items, chain: items, ...control };
  return Type.Unsafe<ThreadRequest>({ type: "object", properties });
}

/** Starts a host while the model is still writing its call, which hides the host's boot. */
function warmOnIntent(weft: Weft, tool: Tool): void {
  let warmedThisMessage = false;
  const warm = weft.session.guard(async () => (await loadWarmUp()).warmUp(weft, tool));
  weft.session.pi.on("message_update", ({ assistantMessageEvent: event }) => {
    if (event.type !== "toolcall_start" && event.type !== "toolcall_delta") return;
    const call = event.partial.content[event.contentIndex];
    if (event.type === "toolcall_start") warmedThisMessage = false;
    if (warmedThisMessage || call?.type !== "toolCall" || call.name !== weft.threadTool) return;
    // Once there are threads, the call may well be a wait or a list, so it must show a task first.
    const { task, tasks, chain, action } = call.arguments;
    warmedThisMessage =
      !weft.runtime?.store.state.threads.size ||
      !!(task || tasks || chain) ||
      action === "spawn" ||
      action === "resume";
    if (warmedThisMessage) warm();
  });
}

/** Whether this Pi may delegate: not if the user says so, and not if a thread started it. */
export const offersThreads = ({ session }: Weft): boolean =>
  session.settings.threads.delegation !== "off" && !isNested();

export function registerThreadTool(weft: Weft): void {
  const { pi, settings } = weft.session;
  const description = DESCRIPTION + (settings.threads.delegation === "when-asked" ? WHEN_ASKED : "");
  const tool = { name: weft.threadTool, description, parameters: parameters() };
  pi.registerTool({
    ...tool,
    label: "threads",
    exposure: "model-only",
    prepareArguments: cleanRequest,
    async execute(_id, request, signal, onUpdate) {
      const runtime = await weft.load();
      const showThreads = (threadIds: string[]): void => onUpdate?.({ content: [], details: { threadIds } });
      const answer = await (await loadActions()).perform(runtime, request, {
        byModel: true,
        signal,
        showThreads,
      });
      if (!answer.ok) throw new Error(answer.message);
      return { content: [{ type: "text", text: answer.message }], details: answer.details };
    },
  });
  warmOnIntent(weft, tool);
}
