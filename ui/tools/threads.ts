import { Type } from "typebox";
import { lazy } from "../../effects/os/lazy.ts";
import type { Loader } from "../../effects/runtime/loader.ts";
import type { Uses } from "../../effects/session/session.ts";
import { cleanRequest } from "./thread-request.ts";
import { requestSchema, type ThreadRequest, toolDescription } from "./thread-schema.ts";

const loadActions = lazy(() => import("./thread-actions.ts"));

const WHEN_ASKED = "\nUse this only when the user asks you to delegate.";

/** Starts a host while the model is still writing its call, which hides the host's boot. */
function warmOnIntent({ pi, lifetime }: Uses<"pi" | "lifetime">, loader: Loader): void {
  let warmedThisCall = false;
  const warm = lifetime.guard(() => loader.warm());
  pi.on("message_update", ({ assistantMessageEvent: event }) => {
    if (event.type !== "toolcall_start" && event.type !== "toolcall_delta") return;
    const call = event.partial.content[event.contentIndex];
    if (event.type === "toolcall_start") warmedThisCall = false;
    if (warmedThisCall || call?.type !== "toolCall" || call.name !== loader.threadTool) return;
    // Once there are threads, the call may well be a wait or a list, so it must show a task first.
    const { task, tasks, chain, action } = call.arguments;
    warmedThisCall =
      !loader.runtime?.store.state.threads.size ||
      !!(task || tasks || chain) ||
      action === "spawn" ||
      action === "resume";
    if (warmedThisCall) warm();
  });
}

export function registerThreadTool(
  session: Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">,
  loader: Loader,
): void {
  session.pi.registerTool({
    name: loader.threadTool,
    label: "threads",
    description: toolDescription() + (session.settings.threads.delegation === "when-asked" ? WHEN_ASKED : ""),
    parameters: Type.Unsafe<ThreadRequest>(requestSchema()),
    exposure: "model-only",
    prepareArguments: cleanRequest,
    async execute(_id, request, signal, onUpdate) {
      const runtime = await loader.load();
      const showThreads = (threadIds: string[]): void => onUpdate?.({ content: [], details: { threadIds } });
      const answer = await (await loadActions()).perform(session, runtime, request, {
        byModel: true,
        signal,
        showThreads,
      });
      if (!answer.ok) throw new Error(answer.message);
      return { content: [{ type: "text", text: answer.message }], details: answer.details };
    },
  });
  warmOnIntent(session, loader);
  loader.whenLoaded(async () => (await loadActions()).orderMerges(session.pi, loader.threadTool));
}
