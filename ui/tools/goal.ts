import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { receiptFor } from "../../effects/log/facts.ts";
import type { Store } from "../../effects/log/store.ts";
import { until } from "../../effects/log/until.ts";
import type { ParentLoop } from "../../effects/parent/loop.ts";
import type { Wording } from "../../effects/parent/report-text.ts";
import { Refusal } from "../../machines/decision.ts";
import { CLAIM_STATUSES, type ClaimCommand } from "../../machines/goal/decide-claim.ts";
import type { State } from "../../machines/state.ts";
import { activeGoal, type OutboxMessage, unmergedThreads } from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { nameList } from "../../reducers/text.ts";

interface Answer {
  accepted: boolean;
  text: string;
  messages?: OutboxMessage[];
}

function accepted(status: string, state: State): Answer {
  const unmerged = unmergedThreads(state).map(({ name }) => name);
  const rest = unmerged.length > 0 ? ` Say that the work of ${nameList(unmerged)} is not merged.` : "";
  return {
    accepted: true,
    text: `The goal is ${status}. Give the user a short closing message, without further tool calls.${rest}`,
  };
}

async function claim(
  store: Store,
  loop: ParentLoop,
  command: ClaimCommand & { type: "claim" },
  signal: AbortSignal | undefined,
): Promise<Answer> {
  const decision = store.dispatch(command);
  if (decision instanceof Refusal) return { accepted: false, text: decision.message };
  if (decision.some(({ type }) => type === "goal.blocker_claimed")) {
    const count = `${store.state.goal?.blocker?.turns} of ${LIMITS.blockerTurns}`;
    const text = `Not blocked yet: this is turn ${count} with this blocker. Look for another way. If there is none, end your turn, and on the next report it again in exactly the same words.`;
    return { accepted: false, text };
  }
  await until(store, ({ goal }) => goal?.phase !== "verifying", { signals: [signal] });
  if (store.state.goal?.status === command.status) return accepted(command.status, store.state);
  const verdict = signal?.aborted ? undefined : loop.unread().find((message) => message.kind === "verdict");
  if (!verdict)
    return { accepted: false, text: `Verification was cut short. ${store.state.goal?.reason ?? ""}`.trim() };
  loop.markInFlight([verdict]);
  return { accepted: false, text: `Not complete. ${verdict.text}`, messages: [verdict] };
}

/** Registers `goal_update`, and offers it for just as long as a goal is active. */
export function registerGoalTool(
  pi: ExtensionAPI,
  { store, loop, wording: { goalTool } }: { store: Store; loop: ParentLoop; wording: Wording },
): void {
  pi.registerTool({
    name: goalTool,
    label: "goal",
    description:
      "End the goal. complete: all of the objective is done and checked. blocked: only the user can unblock it. paused: the user asked you to pause.",
    parameters: Type.Object({
      status: Type.Enum(CLAIM_STATUSES, { type: "string" }),
      evidence: Type.String({
        description: "What you did and how you checked it, or the blocker, or the user's request",
      }),
    }),
    exposure: "model-only",
    defaultActive: false,
    // Its siblings must have finished before their work is verified.
    executionMode: "sequential",
    async execute(_id, { status, evidence }, signal) {
      const terminate = loop.is("lastReply");
      const { accepted, text, messages = [] } = await claim(store, loop, { type: "claim", status, evidence }, signal);
      const details = { statusRead: true, ...receiptFor(messages) };
      return { content: [{ type: "text", text }], details, isError: !accepted, terminate };
    },
  });

  const offer = (): void => {
    const tools = pi.getActiveTools();
    const isWanted = activeGoal(store.state) !== undefined && !store.readOnly;
    if (isWanted && !tools.includes(goalTool)) pi.setActiveTools([...tools, goalTool]);
    // It stays to the end of the run, so that the closing request still extends the cached one.
    if (!isWanted && !loop.is("running") && tools.includes(goalTool))
      pi.setActiveTools(tools.filter((tool) => tool !== goalTool));
  };
  // The loop has an event for each change of the store, and for the start and end of each run.
  loop.subscribe(offer);
}
