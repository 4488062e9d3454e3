import type { SessionBoundaryDraft, TurnEndEvent, TurnEndEventResult } from "@earendil-works/pi-coding-agent";
import { nextRestatement } from "../../machines/outbox.ts";
import type { Store } from "../log/store.ts";
import { messageOf } from "../os/text.ts";
import type { ParentLoop } from "../parent/loop.ts";
import { compose, toMessage } from "../parent/messages.ts";
import type { Wording } from "../parent/report-text.ts";
import type { Uses } from "../session/session.ts";
import { draftCompaction } from "./summary.ts";

export interface GoalsAndThreads {
  store: Store;
  loop: ParentLoop;
  wording: Wording;
}

function restatement({ store: { state }, wording }: GoalsAndThreads): SessionBoundaryDraft[] {
  const outgoing = compose(state, [nextRestatement(state)], wording);
  return outgoing.blocks.length > 0 ? [{ type: "custom_message", ...toMessage(outgoing) }] : [];
}

/** Compacts between two requests, and restates the goal and the open threads right behind the summary. */
export async function compactEarly(
  session: Uses<"pi" | "ctx" | "settings" | "user">,
  loaded: GoalsAndThreads | undefined,
  event: TurnEndEvent,
  limit: number,
): Promise<TurnEndEventResult | undefined> {
  const { ctx } = session;
  const isTaken = event.entries.some(({ type }) => type === "compaction");
  const goal = loaded?.store.state.goal;
  // A spent budget buys no summary, and neither does the last reply of a script, which Pi would then not print.
  const isEnding =
    goal?.phase === "wrappingUp" ||
    loaded?.loop.is("ending") ||
    (!ctx.hasUI && event.toolResults.length === 0 && goal?.status !== "active");
  if (isEnding || event.outcome !== "completed" || ctx.signal?.aborted || isTaken) return undefined;
  ctx.ui.setStatus("weft-compaction", "compacting");
  try {
    const stored = event.context.contextEntries.filter(({ sourceEntry }) =>
      ctx.sessionManager.getEntry(sourceEntry.id),
    );
    const compaction = await draftCompaction(session, stored, limit / 3);
    if (!compaction) return undefined;
    const drafts: SessionBoundaryDraft[] = [compaction, ...(loaded ? restatement(loaded) : [])];
    return { entries: [...event.entries, ...drafts] };
  } catch (error) {
    if (!ctx.signal?.aborted)
      session.user.notify(`Weft could not compact, and leaves it to Pi: ${messageOf(error)}`, "warning");
    return undefined;
  } finally {
    ctx.ui.setStatus("weft-compaction", undefined);
  }
}
