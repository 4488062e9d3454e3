import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { type Static, Type } from "typebox";
import { editsOf } from "../../effects/goal/review.ts";
import { receiptFor } from "../../effects/log/facts.ts";
import type { Store } from "../../effects/log/store.ts";
import { until } from "../../effects/log/until.ts";
import { unlessAborted } from "../../effects/os/batches.ts";
import type { ParentLoop } from "../../effects/parent/loop.ts";
import type { Wording } from "../../effects/parent/report-text.ts";
import type { Services } from "../../effects/supervisor/services.ts";
import { recordedFiles } from "../../machines/checkpoint/find.ts";
import { Refusal } from "../../machines/decision.ts";
import { CLAIM_STATUSES, type ClaimCommand } from "../../machines/goal/decide-claim.ts";
import type { Goal, State } from "../../machines/state.ts";
import { activeGoal, type OutboxMessage, unmergedThreads } from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { nameList } from "../../reducers/text.ts";

interface Answer {
  accepted: boolean;
  text: string;
  endsTurn?: boolean;
  messages?: OutboxMessage[];
}

interface Parts {
  store: Store;
  loop: ParentLoop;
  services: Pick<Services, "admitPoll" | "recorded">;
  wording: Wording;
}

const PARAMETERS = Type.Object({
  status: Type.Enum(CLAIM_STATUSES, { type: "string" }),
  evidence: Type.String({ description: "Proof, notes (max 4000 chars) or reason" }),
  seconds: Type.Optional(Type.Number({ description: "Longest wait; default 3600" })),
  until: Type.Optional(Type.String({ description: "Quick shell test, polled until it exits 0" })),
});

const DESCRIPTION = `complete: all of the goal is done and checked.
working: saves your notes (done, left, failed; a - [ ] checklist), which outlive compaction.
waiting: ends your turn and waits for free; never sleep or poll.
blocked: only the user can help. paused: the user asked.`;

function closing(status: string, state: State): Answer {
  const unmerged = unmergedThreads(state).map(({ name }) => name);
  const rest = unmerged.length > 0 ? ` Say that the work of ${nameList(unmerged)} is not merged.` : "";
  const edits =
    state.goal && status === "complete" && editsOf(state.goal).length > 0 ? " Say how you changed the check." : "";
  return {
    accepted: true,
    text: `The goal is ${status}. Give the user a short closing message, without further tool calls.${rest}${edits}`,
  };
}

function answerToBlocker(goal: Goal | undefined): string {
  if (goal?.status === "blocked") return "The goal is blocked, and waits for the user.";
  const count = `${goal?.blocker?.turns} of ${LIMITS.blockerTurns}`;
  return `Not blocked yet: this is turn ${count}. Look for another way, or do a part that is not blocked. If there is none, report blocked again.`;
}

async function commandFor(
  { store, loop, services }: Parts,
  { status, evidence, seconds, until: polled }: Static<typeof PARAMETERS>,
  signal: AbortSignal | undefined,
): Promise<ClaimCommand | Refusal> {
  // Some models fill in every field.
  const until = status === "waiting" ? polled?.trim() || undefined : undefined;
  const command: ClaimCommand = {
    type: "claim",
    status,
    evidence,
    until,
    seconds: until ? seconds || undefined : seconds,
  };
  const trial = store.consider(command);
  if (until && !(trial instanceof Refusal)) {
    const admitted = await services.admitPoll(until, signal);
    return admitted instanceof Refusal ? admitted : { ...command, until: admitted };
  }
  const comparesFiles = status === "blocked" || (status === "complete" && !!store.state.goal?.objections.length);
  if (comparesFiles) await unlessAborted(services.recorded(true), signal);
  return { ...command, files: recordedFiles(store.state) ?? `progress ${loop.progressCount}` };
}

async function claim(
  { store, loop }: Parts,
  command: ClaimCommand | Refusal,
  signal: AbortSignal | undefined,
): Promise<Answer> {
  if (command instanceof Refusal) return { accepted: false, text: command.message };
  const decision = store.dispatch(command);
  if (decision instanceof Refusal) return { accepted: false, text: decision.message };
  const { status } = command;
  if (status === "working") return { accepted: true, text: "Noted." };
  if (status === "blocked") return { accepted: true, text: answerToBlocker(store.state.goal), endsTurn: true };
  if (status === "waiting") return { accepted: true, text: "Your turn has ended. You will be woken.", endsTurn: true };

  await until(store, ({ goal }) => goal?.phase !== "verifying", { signals: [signal] });
  if (store.state.goal?.status === status) return closing(status, store.state);
  const verdict = signal?.aborted ? undefined : loop.unread().find((message) => message.kind === "verdict");
  if (!verdict)
    return { accepted: false, text: `Verification was cut short. ${store.state.goal?.reason ?? ""}`.trim() };
  loop.markInFlight([verdict]);
  return { accepted: false, text: `Not complete. ${verdict.text}`, messages: [verdict] };
}

/** Registers `goal_update`, and offers it for just as long as a goal is active. */
export function registerGoalTool(pi: ExtensionAPI, parts: Parts): void {
  const { store, loop } = parts;
  const { goalTool } = parts.wording;
  pi.registerTool({
    name: goalTool,
    label: "goal",
    description: DESCRIPTION,
    parameters: PARAMETERS,
    exposure: "model-only",
    defaultActive: false,
    // Its siblings must have finished before their work is verified.
    executionMode: "sequential",
    async execute(_id, request, signal) {
      const isLastReply = loop.is("lastReply");
      const command = await commandFor(parts, request, signal);
      const { accepted, text, endsTurn, messages = [] } = await claim(parts, command, signal);
      const details = { statusRead: true, ...receiptFor(messages) };
      return { content: [{ type: "text", text }], details, isError: !accepted, terminate: isLastReply || endsTurn };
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
