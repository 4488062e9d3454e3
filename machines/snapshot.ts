import type { CheckEdit } from "../reducers/goal/events.ts";
import { bestOf, meanOf } from "../reducers/goal/score.ts";
import type { Spend, Usage } from "../reducers/usage.ts";
import type { Goal, State, Thread } from "./state.ts";

/** The documented answer of `/weft state`. What is absent is `null`, so that every key is always there. */
export interface Snapshot {
  goal: null | {
    id: string;
    objective: string;
    status: Goal["status"];
    phase: Goal["phase"] | null;
    reason: string | null;
    evidence: string | null;
    turns: number;
    usage: Omit<Spend, "turns">;
    limits: Partial<Spend>;
    retryAt: number | null;
    notes: string | null;
    /** When a wait ends at the latest. */
    waitUntil: number | null;
    /** As of the last passing check. `null` without one, and if the files were not recorded. */
    checkEdits: readonly CheckEdit[] | null;
    /** `trials` is their number. */
    score: { baseline: number; best: number; trials: number } | null;
  };
  threads: Array<Pick<Thread, "id" | "name" | "status" | "attempt"> & { phase: Thread["phase"] | null; usage: Usage }>;
  /** Why Weft cannot write to this session. Present only then. */
  readOnly?: string;
}

export function snapshotOf({ goal, threads }: State, { turns, ...usage }: Spend, readOnly?: string): Snapshot {
  return {
    goal: goal
      ? {
          id: goal.id,
          objective: goal.objective,
          status: goal.status,
          phase: goal.phase ?? null,
          reason: goal.reason ?? null,
          evidence: goal.evidence ?? null,
          turns,
          usage,
          limits: goal.options.limits,
          retryAt: goal.retryAt ?? null,
          notes: goal.notes ?? null,
          waitUntil: goal.wait?.until ?? null,
          checkEdits: (goal.lastCheck?.passed && goal.lastCheck.edits) || null,
          score: goal.score
            ? { baseline: meanOf(goal.score.baseline.runs), best: bestOf(goal.score), trials: goal.score.trials.length }
            : null,
        }
      : null,
    threads: [...threads.values()].map(({ id, name, status, phase = null, attempt, usage }) => ({
      id,
      name,
      status,
      phase,
      attempt,
      usage,
    })),
    readOnly,
  };
}
