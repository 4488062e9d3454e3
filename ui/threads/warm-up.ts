import { setImmediate as breathe } from "node:timers/promises";
import { type Tool, validateToolArguments } from "@earendil-works/pi-ai";
import { lazy } from "../../effects/lazy.ts";
import type { Weft } from "../weft.ts";

const loadActions = lazy(() => import("./actions.ts"));
const loadRehearsal = lazy(() => import("../../effects/threads/rehearse.ts"));

/** Gets a host and this process ready for a spawn, in steps short enough not to be felt. */
export async function warmUp(weft: Weft, tool: Tool): Promise<void> {
  const pool = await weft.pool();
  await breathe();
  pool.warm();
  const runtime = await weft.load();
  if (runtime.store.state.threads.size > 0) return;
  const steps = [
    loadActions,
    // Pi compiles a tool's schema at its first call.
    () =>
      validateToolArguments(tool, { type: "toolCall", id: "", name: tool.name, arguments: { tasks: [{ task: "" }] } }),
    async () => (await loadRehearsal()).rehearseSpawn(runtime),
  ];
  for (const step of steps) {
    await breathe();
    if (!weft.session.closed) await step();
  }
}
