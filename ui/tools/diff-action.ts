import { changesBy, type Range } from "../../effects/files/history.ts";
import { Refusal } from "../../machines/decision.ts";
import type { Thread } from "../../machines/state.ts";
import { diffText } from "../views/changes-text.ts";
import type { ActionContext, Result, Threads } from "./action-context.ts";

/** A writer's changes: its worktree's work, or what the checkpoints put down to it. */
async function changesOf(
  { store, recorder, worktrees }: Threads,
  thread: Thread,
): Promise<Range | Refusal | undefined> {
  if (thread.spec.worktreeId) return worktrees.changesOf(thread);
  if (thread.spec.access === "read")
    return new Refusal("no_changes", `${thread.name} only reads, so it has no changes.`);
  await recorder.settled();
  const { checkpoints, record } = store.state;
  const range = await changesBy(recorder.scanner.store, checkpoints, ({ threadId }) => threadId === thread.id);
  if (range || !thread.report?.files.length) return range;
  const why = record.missed ?? "It worked in another checkout, or before the current goal.";
  return new Refusal(
    "no_checkpoints",
    `No checkpoint holds ${thread.name}'s changes to ${thread.report.files.join(", ")}. ${why}`,
  );
}

export async function diff(context: ActionContext, thread: Thread): Promise<Result | Refusal> {
  const range = await changesOf(context, thread);
  if (range instanceof Refusal) return range;
  const { session, request, caller, wording } = context;
  const more = (offset: number): string =>
    `The rest: ${caller.byModel ? `${wording.tool} ${JSON.stringify({ action: "diff", threadId: thread.name, offset })}` : `/subagents diff ${thread.id} ${offset}`}`;
  const text = range && (await diffText(range, session.settings.threads.maxReportChars, more, request.offset));
  return { text: text ?? `${thread.name} has changed no file.`, range, looked: true };
}
