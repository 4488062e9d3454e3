import { decide } from "../../machines/decide.ts";
import { Refusal } from "../../machines/decision.ts";
import { evolve } from "../../machines/evolve.ts";
import { EMPTY_STATE } from "../../machines/state.ts";
import { NO_SPEND } from "../../reducers/usage.ts";

export const SPEC = {
  prompt: "",
  tools: ["read"],
  access: "read",
  cwd: "/p",
  checkout: "/p",
  model: "p/m",
  thinking: "off",
  fallbackModels: [],
  deadlineMs: 1000,
};
export const REPORT = { text: "words", chars: 5, files: [] };
const POLICY = {
  maxConcurrency: 2,
  maxQueued: 2,
  stopGraceMs: 100,
  maxReportChars: 100,
  plateauTrials: 2,
  retry: { maxRetries: 2, baseDelayMs: 10 },
};

export const goal = (type, fields = {}) => ({ type: `goal.${type}`, at: 0, goalId: "g", ...fields });
export const thread = (type, threadId, fields = {}) => ({ type: `thread.${type}`, at: 0, threadId, ...fields });
export const started = (options = {}) => goal("started", { objective: "o", options: { limits: {}, ...options } });
export const spawned = (id, spec = {}, fields = {}) =>
  thread("spawned", id, {
    name: id,
    purpose: "task",
    task: "t",
    batch: "b",
    remarks: [],
    spec: { ...SPEC, ...spec },
    ...fields,
  });
export const running = (id, spec, fields) => [
  spawned(id, spec, fields),
  thread("started", id, { sessionId: "s", transcript: id }),
];

/** The state after these events, which must all be legal. */
export function stateAfter(...events) {
  const { state, illegal } = evolve(EMPTY_STATE, [{ kind: "events", events: events.flat() }]);
  if (illegal.length > 0) throw new Error(`Illegal: ${illegal[0].type}`);
  return state;
}

export const context = ({ now = 0, spend } = {}) => ({
  now,
  policy: POLICY,
  sessionId: "s",
  spend: { ...NO_SPEND, ...spend },
});

/** `given(events).when(command)` is the decision; `.types` is the types of its events, or the refusal's code. */
export const given = (...events) => ({
  when(command, more) {
    const decision = decide(stateAfter(...events), command, context(more));
    if (decision instanceof Refusal) return { types: decision.code, message: decision.message };
    return { events: decision, types: decision.map(({ type }) => type), state: stateAfter(...events, decision) };
  },
});

export const BASELINE = { runs: [100], isExact: true, unit: "ms", frozen: [], frozenCount: 0, outputs: [] };
