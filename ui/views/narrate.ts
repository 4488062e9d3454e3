import type { State } from "../../machines/state.ts";
import type { WeftEvent } from "../../reducers/entry.ts";
import { meanOf } from "../../reducers/goal/score.ts";
import { formatScore, trialSign, trialText } from "../../reducers/goal/score-text.ts";
import { formatDuration, nameList, oneLine, plural } from "../../reducers/text.ts";
import { editList, groundsOf } from "./goal-text.ts";

/** One event in a person's words, after a sign: ▸ begins, ✓ succeeds, ✗ fails, ■ stops, ? asks, ↻ retries, · else. */
export function narrate(event: WeftEvent, state: State): string | undefined {
  const short = (text: string | undefined): string => oneLine(text ?? "", 160);
  const owner = (worktreeId: string): string | undefined =>
    [...state.threads.values()].findLast(({ spec }) => spec.worktreeId === worktreeId)?.name;
  const name =
    "threadId" in event
      ? state.threads.get(event.threadId ?? "")?.name
      : "worktreeId" in event
        ? owner(event.worktreeId)
        : "";
  const score = "goalId" in event && event.goalId === state.goal?.id ? state.goal?.score : undefined;
  switch (event.type) {
    case "goal.started":
      return `▸ Goal started: ${short(event.title ?? event.objective)}`;
    case "goal.edited":
      return `▸ Objective changed: ${short(event.title ?? event.objective)}`;
    case "goal.resumed":
      return "▸ Goal resumed";
    case "goal.slept":
      return "· Goal waits for its threads";
    case "goal.wait_requested": {
      const until = event.command ? `, until \`${short(event.command)}\` succeeds` : "";
      return `· Goal waits up to ${formatDuration(event.until - event.at)}${until}: ${short(event.reason)}`;
    }
    case "goal.spaced_out":
      return `· Only waiting, so the next turn comes in ${formatDuration(event.until - event.at)}`;
    case "goal.suspended":
      return `· Pi was stopped or the machine asleep for ${formatDuration(event.ms)}`;
    case "goal.limit_neared":
      return `· ${event.details}`;
    case "goal.check_passed":
      return `✓ Check passed${event.editCount > 0 ? `, with edits to it: ${short(editList(event))}` : ""}`;
    case "goal.backed_off":
      return `↻ Goal retries in ${formatDuration(event.until - event.at)}: ${short(event.cause)}`;
    case "goal.blocker_claimed":
      return `? Blocker reported: ${short(event.evidence)}`;
    case "goal.verification_started":
      return "· Completion claimed; verifying";
    case "goal.verification_failed":
      return `✗ Completion refused: ${oneLine(event.summary, 300)}`;
    case "goal.measured":
      return score && `· The best was measured again, with your edits: ${formatScore(score, meanOf(event.runs))}`;
    case "goal.trial_ended": {
      const trial = score?.trials.findLast(({ checkpoint }) => checkpoint === event.checkpoint);
      return `${trialSign(event)} ${score && trial ? oneLine(`${trialText(score, trial)}${trial.idea ? ` · ${trial.idea}` : ""}`, 300) : `A trial was ${event.outcome === "kept" ? "kept" : "taken back"}`}`;
    }
    case "goal.limit_reached":
      return "■ A limit is spent; wrapping up";
    case "goal.paused":
      return `■ Goal paused: ${oneLine(event.reason, 300)}`;
    case "goal.blocked":
      return `✗ Goal blocked: ${oneLine(event.evidence, 300)}`;
    case "goal.completed": {
      const grounds =
        state.goal?.id === event.goalId && state.goal.status === "complete"
          ? groundsOf({ ...state.goal, undoneFrom: undefined })
          : "";
      return `✓ Goal complete${grounds && ` (${grounds})`}: ${oneLine(event.evidence, 300)}`;
    }
    case "goal.cleared":
      return "■ Goal cleared";
    case "thread.spawned":
      if (event.purpose === "review") return `▸ ${name} spawned to judge the work`;
      return [`▸ ${name} spawned: ${short(event.task)}`, ...event.remarks].join(" · ");
    case "thread.resumed":
      return `▸ ${name} resumed`;
    case "thread.steered":
      return `· ${name} was told: ${short(event.message)}`;
    case "thread.asked":
      return `? ${name} asks: ${short(event.question)}`;
    case "thread.noted":
      return `· ${name} notes: ${short(event.note)}`;
    case "thread.warned":
      return `· ${name} was asked to wrap up`;
    case "thread.backed_off":
      return `↻ ${name} retries in ${formatDuration(event.until - event.at)}: ${short(event.cause)}`;
    case "thread.fell_back":
      return `↻ ${name} falls back to ${event.model}: ${short(event.cause)}`;
    case "thread.rehosted":
      return `↻ ${name} goes on in a new host: ${short(event.cause)}`;
    case "thread.stuck":
      return `✗ ${name} has not stopped: ${short(event.activity)}`;
    case "thread.completed":
      return `✓ ${name} done: ${short(event.report.text)}`;
    case "thread.failed":
      return `✗ ${name} failed: ${short(event.report.cause)}`;
    case "thread.stopped":
      return `■ ${name} stopped: ${short(event.report.cause)}`;
    case "thread.orphaned":
      return `■ ${name} orphaned: ${short(event.report.cause)}`;
    case "thread.closed":
      return `· ${name} closed`;
    case "worktree.created":
      return `· ${name} got a worktree`;
    case "worktree.conflicted":
      return `✗ ${name}'s merge conflicts in ${short(event.files.join(", "))}`;
    case "worktree.rebased":
      return `↻ ${name}'s work moved onto the current checkout`;
    case "worktree.merged":
      return `✓ ${name} merged, ${plural(event.fileCount, "file")}`;
    case "worktree.merge_refused":
      return `✗ ${name}'s merge was refused: ${short(event.reason)}`;
    case "goal.options_changed":
      return "▸ Options changed";
    case "worktree.branched":
      return `✓ ${name}'s work became the branch ${short(event.branch)}`;
    case "checkpoint.missed":
      return `■ ${oneLine(event.reason, 300)}`;
    case "checkpoint.undone":
      return `↻ Undone: ${short(nameList(event.files, event.fileCount))}`;
    case "checkpoint.undo_refused":
      return `✗ Undo refused: ${short(event.reason)}`;
    case "checkpoint.taken":
    case "checkpoint.checked":
    case "checkpoint.undo_started":
    case "worktree.removed":
    case "thread.moved":
    case "goal.turn_ended":
    case "goal.woke":
    case "goal.trial_started":
    case "goal.restore_started":
    case "goal.noted":
    case "goal.recovered":
    case "thread.parent_switched":
    case "goal.attribution_lost":
    case "thread.suspended":
    case "goal.review_started":
    case "goal.spend_carried":
    case "thread.started":
    case "thread.steer_read":
    case "thread.parent_reminded":
    case "thread.held":
    case "thread.retried":
    case "thread.stop_requested":
    case "thread.crash_settled":
    case "worktree.entered":
    case "worktree.changed":
    case "worktree.merge_requested":
    case "worktree.merge_started":
    case "thread.stop_confirmed":
    case "thread.rejoined":
      return undefined;
    default:
      return event satisfies never;
  }
}
