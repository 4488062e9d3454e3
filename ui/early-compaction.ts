import type { SessionBoundaryDraft, TurnEndEvent, TurnEndEventResult } from "@earendil-works/pi-coding-agent";
import { draftCompaction } from "../effects/compaction.ts";
import { messageOf } from "../effects/session.ts";
import type { Weft } from "./weft.ts";

/** Compacts between two requests, and restates the goal and the open threads right behind the summary. */
export async function compactEarly(
  weft: Weft,
  event: TurnEndEvent,
  limit: number,
): Promise<TurnEndEventResult | undefined> {
  const { session } = weft;
  const { ctx } = session;
  const isTaken = event.entries.some(({ type }) => type === "compaction");
  const goal = weft.runtime?.store.state.goal;
  // A spent budget buys no summary, and neither does the last reply of a script, which Pi would then not print.
  const isEnding =
    goal?.phase === "wrappingUp" ||
    weft.runtime?.conductor.isClosing ||
    (!ctx.hasUI && event.toolResults.length === 0 && goal?.status !== "active");
  if (isEnding || event.outcome !== "completed" || ctx.signal?.aborted || isTaken) return undefined;
  ctx.ui.setStatus("weft-compaction", "compacting");
  try {
    const stored = event.context.contextEntries.filter(({ sourceEntry }) =>
      ctx.sessionManager.getEntry(sourceEntry.id),
    );
    const compaction = await draftCompaction(session, stored, limit / 3);
    if (!compaction) return undefined;
    const drafts: SessionBoundaryDraft[] = [compaction, ...(weft.runtime?.restatement() ?? [])];
    return { entries: [...event.entries, ...drafts] };
  } catch (error) {
    if (!ctx.signal?.aborted)
      session.notify(`Weft could not compact, and leaves it to Pi: ${messageOf(error)}`, "warning");
    return undefined;
  } finally {
    ctx.ui.setStatus("weft-compaction", undefined);
  }
}
