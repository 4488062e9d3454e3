import { Type } from "typebox";
import { lazy } from "../../effects/lazy.ts";
import type { Runtime } from "../../effects/runtime.ts";
import { messageOf } from "../../effects/session.ts";
import { Refusal } from "../../machines/decision.ts";
import { activeGoal, type Goal, type Letter } from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import type { Verdict } from "./verify.ts";

const loadVerify = lazy(() => import("./verify.ts"));

const STATUSES = ["complete", "blocked", "paused"] as const;

interface Ruling {
  accepted: boolean;
  text: string;
  letters?: Letter[];
}

const accepted = (status: string): string =>
  `The goal is ${status}. Give the user a short closing message, without further tool calls.`;

async function verifyClaim(
  runtime: Runtime,
  goal: Goal,
  evidence: string,
  signal: AbortSignal | undefined,
): Promise<Ruling> {
  const { store } = runtime;
  const calledOff = new AbortController();
  const isMoot = (): boolean => activeGoal(store.state)?.phase !== "verifying" || !!store.readOnly;
  void runtime.until(isMoot, signal).then(() => calledOff.abort());
  const { failure, letters } = await loadVerify()
    .then(({ verify }) => verify(runtime, goal, evidence, calledOff.signal))
    .catch(
      (error: unknown): Verdict => ({ failure: { by: "check", summary: messageOf(error), details: messageOf(error) } }),
    );
  const outcome = failure && { by: failure.by, summary: failure.summary };
  // Another verification may have begun since this one was called off.
  const decision =
    calledOff.signal.aborted && isMoot()
      ? new Refusal("interrupted", "Verification was cut short.")
      : store.dispatch({ type: "endVerification", evidence, failure: outcome });
  if (decision instanceof Refusal) return { accepted: false, text: decision.message, letters };
  return { accepted: !failure, text: failure ? `Not complete. ${failure.details}` : accepted("complete"), letters };
}

async function rule(
  runtime: Runtime,
  status: (typeof STATUSES)[number],
  evidence: string,
  signal: AbortSignal | undefined,
): Promise<Ruling> {
  const decision = runtime.store.dispatch({ type: "claim", status, evidence });
  if (decision instanceof Refusal) return { accepted: false, text: decision.message };
  const goal = activeGoal(runtime.store.state);
  if (!goal) return { accepted: true, text: accepted(status) };
  if (goal.phase === "verifying") return verifyClaim(runtime, goal, evidence, signal);
  const count = `${goal.blocker?.turns} of ${LIMITS.blockerTurns}`;
  return {
    accepted: false,
    text: `Not blocked yet: this is turn ${count} with this blocker. Look for another way. If there is none, end your turn, and on the next report it again in exactly the same words.`,
  };
}

/** Registers `goal_update`, and offers it for just as long as a goal is active. */
export function registerGoalTool(runtime: Runtime): void {
  const { session, store, conductor, wording } = runtime;
  const { pi } = session;
  pi.registerTool({
    name: wording.goalTool,
    label: "goal",
    description:
      "End the goal. complete: all of the objective is done and checked. blocked: only the user can unblock it. paused: the user asked you to pause.",
    parameters: Type.Object({
      status: Type.Enum(STATUSES, { type: "string" }),
      evidence: Type.String({
        description: "What you did and how you checked it, or the blocker, or the user's request",
      }),
    }),
    exposure: "model-only",
    defaultActive: false,
    // Its siblings must have finished before their work is verified.
    executionMode: "sequential",
    async execute(_id, { status, evidence }, signal) {
      const terminate = conductor.isLastWord;
      const ruling = await rule(runtime, status, evidence, signal);
      const details = { statusRead: true, weftDelivered: ruling.letters?.map(({ id }) => id) };
      return { content: [{ type: "text", text: ruling.text }], details, isError: !ruling.accepted, terminate };
    },
  });

  const offer = (): void => {
    const tools = pi.getActiveTools();
    const isWanted = activeGoal(store.state) !== undefined && !store.readOnly;
    if (isWanted && !tools.includes(wording.goalTool)) pi.setActiveTools([...tools, wording.goalTool]);
    // It stays to the end of the run, so that the closing request still extends the cached one.
    if (!isWanted && !conductor.running && tools.includes(wording.goalTool))
      pi.setActiveTools(tools.filter((tool) => tool !== wording.goalTool));
  };
  store.subscribe(offer);
  pi.on("before_agent_start", offer);
}
