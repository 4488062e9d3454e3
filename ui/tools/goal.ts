import { Type } from "typebox";
import { lazy } from "../../effects/os/lazy.ts";
import type { Uses } from "../../effects/session/session.ts";
import { offersThreads } from "../../effects/session/session.ts";
import type { Parts } from "./goal-update.ts";

export const loadGoalUpdate = lazy(() => import("./goal-update.ts"));

const PARAMETERS = Type.Object({
  status: Type.Enum(["complete", "working", "waiting", "blocked", "paused"], { type: "string" }),
  evidence: Type.String({ description: "Proof, notes (max 4000 chars) or reason" }),
  seconds: Type.Optional(Type.Number({ description: "Longest wait; default 3600" })),
  until: Type.Optional(Type.String({ description: "Quick shell test, polled until it exits 0" })),
});

const DESCRIPTION = `Only in a [Weft goal]. complete: all is done and checked.
working: saves your notes (done, left, failed; a - [ ] checklist), kept through compaction.
waiting: ends your turn and waits for free; never sleep or poll.
blocked: only the user can help. paused: the user asked.`;

/**
 * Declares `goal_update` for the whole session, since adding it when a goal starts would void the provider's cache.
 * Only whoever has turned off all else that Weft adds to a request gets it with their first goal.
 */
export function registerGoalTool(
  { pi, settings }: Uses<"pi" | "settings">,
  name: string,
  load: () => Promise<Parts>,
): void {
  pi.registerTool({
    name,
    label: "goal",
    description: DESCRIPTION,
    parameters: PARAMETERS,
    exposure: "model-only",
    defaultActive: offersThreads(settings) || settings.concise || settings.question,
    // Its siblings must have finished before their work is verified.
    executionMode: "sequential",
    execute: async (_id, request, signal) => (await loadGoalUpdate()).updateGoal(await load(), request, signal),
  });
}
