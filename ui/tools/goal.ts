import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { lazy } from "../../effects/os/lazy.ts";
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

/** Declares `goal_update` for the whole session. Adding it when a goal starts would void the provider's cache. */
export function registerGoalTool(pi: ExtensionAPI, name: string, load: () => Promise<Parts>): void {
  pi.registerTool({
    name,
    label: "goal",
    description: DESCRIPTION,
    parameters: PARAMETERS,
    exposure: "model-only",
    // Its siblings must have finished before their work is verified.
    executionMode: "sequential",
    execute: async (_id, request, signal) => (await loadGoalUpdate()).updateGoal(await load(), request, signal),
  });
}
