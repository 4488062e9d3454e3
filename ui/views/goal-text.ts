import type { Store } from "../../effects/log/store.ts";
import type { Goal } from "../../machines/state.ts";
import { GOAL_LIMITS, summarizeOptions } from "../../reducers/goal/options.ts";
import { clip, formatDuration, indented } from "../../reducers/text.ts";
import type { Spend } from "../../reducers/usage.ts";
import type { ThreadSources } from "./thread-text.ts";
import { threadLine } from "./thread-text.ts";

const PHASES = {
  working: "working",
  waiting: "waiting for threads",
  verifying: "verifying",
  wrappingUp: "wrapping up",
};

/** A goal's state in a word or three. */
function goalState({ status, phase, retryAt = 0 }: Goal, now: number): string {
  if (phase === "backingOff") return `retry in ${formatDuration(retryAt - now)}`;
  return phase ? PHASES[phase] : status;
}

function spendText({ options: { limits } }: Goal, spend: Spend): string {
  const part = (key: keyof Spend, unit: string): string => {
    const { format } = GOAL_LIMITS[key];
    return `${format(spend[key])}${limits[key] === undefined ? "" : ` of ${format(limits[key])}`}${unit}`;
  };
  return [
    part("turns", spend.turns === 1 && !limits.turns ? " turn" : " turns"),
    part("timeMs", " active"),
    part("tokens", " tokens"),
    part("cost", ""),
  ].join(" · ");
}

/** The goal's state, its reason and its spend. */
export function goalSummary(store: Store, goal: Goal, objectiveChars: number): string {
  const lines = [
    clip(goal.objective, objectiveChars),
    goal.reason && `Reason: ${goal.reason}`,
    goal.status === "complete" && `Evidence: ${goal.evidence}`,
    `Spent: ${spendText(goal, store.spend())}`,
    ...summarizeOptions(goal.options),
    store.readOnly,
  ];
  const state = goal.phase ? `active, ${goalState(goal, Date.now())}` : goal.status;
  return `Goal: ${state}\n${indented(lines.filter(Boolean).join("\n"))}`;
}

export function goalView(sources: ThreadSources, goal: Goal): string {
  const threads = [...sources.store.state.threads.values()].filter((thread) => thread.goalId === goal.id);
  const lines = threads.slice(-20).map((thread) => indented(threadLine(sources, thread)));
  return [
    goalSummary(sources.store, goal, goal.objective.length),
    ...(lines.length > 0 ? [`Threads (${threads.length})`, ...lines] : []),
  ].join("\n");
}
