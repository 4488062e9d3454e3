import type { AgentToolResult, ExtensionAPI } from "@earendil-works/pi-coding-agent";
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
import type { ClaimCommand } from "../../machines/goal/decide-claim.ts";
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

type GoalUpdate = Omit<ClaimCommand, "type" | "files" | "hasUnrecordedWork">;

export interface Parts {
  store: Store;
  loop: ParentLoop;
  services: Pick<Services, "admitPoll" | "recorded" | "hasUnrecordedWork">;
  wording: Wording;
}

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
  if (goal?.status === "blocked" || goal?.phase === "measuring") return "The goal is blocked, and waits for the user.";
  const count = `${goal?.blocker?.turns} of ${LIMITS.blockerTurns}`;
  return `Not blocked yet: this is turn ${count}. Look for another way, or do a part that is not blocked. If there is none, report blocked again.`;
}

async function commandFor(
  { store, loop, services }: Parts,
  { status, evidence, seconds, until: polled }: GoalUpdate,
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
  else if (status === "complete") await unlessAborted(services.recorded(), signal);
  const hasUnrecordedWork = status === "complete" && (await services.hasUnrecordedWork());
  // Where files cannot be compared, the model's progress stands in for them.
  const progress = `progress ${loop.progressCount}`;
  const tree = recordedFiles(store.state);
  return {
    ...command,
    hasUnrecordedWork,
    files: tree && hasUnrecordedWork ? `${tree}+${progress}` : (tree ?? progress),
  };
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

/** Carries out a call of `goal_update`. */
export async function updateGoal(
  parts: Parts,
  request: GoalUpdate,
  signal: AbortSignal | undefined,
): Promise<AgentToolResult<object>> {
  const isLastReply = parts.loop.is("lastReply");
  const command = await commandFor(parts, request, signal);
  const { accepted, text, endsTurn, messages = [] } = await claim(parts, command, signal);
  const details = { statusRead: true, ...receiptFor(messages) };
  return { content: [{ type: "text", text }], details, isError: !accepted, terminate: isLastReply || endsTurn };
}

/** A branch's own set of tools, or another extension's, may lack it. */
export function keepGoalTool(pi: ExtensionAPI, { store, loop, wording: { goalTool } }: Parts): void {
  // The loop has an event for each change of the store, and for the start and end of each run.
  loop.subscribe(() => {
    const tools = activeGoal(store.state) && !store.readOnly ? pi.getActiveTools() : undefined;
    if (tools && !tools.includes(goalTool)) pi.setActiveTools([...tools, goalTool]);
  });
}
