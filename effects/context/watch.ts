import { calculateContextTokens, type TurnEndEvent, type TurnEndEventResult } from "@earendil-works/pi-coding-agent";
import { lazy } from "../os/lazy.ts";
import type { Uses } from "../session/session.ts";
import type { GoalsAndThreads } from "./early-compaction.ts";

const loadCompaction = lazy(() => import("./early-compaction.ts"));

/** A guess at what tool results add to the context, before any response has counted them. */
const CHARS_PER_TOKEN = 4;

/** If a compaction fails or frees too little, the context must grow by this share before another is paid for. */
const REGROWTH = 0.1;

/** Compacts when the context is as full as the settings allow. `loaded` gives the goals and threads, if there are any. */
export function watchContext(
  session: Uses<"pi" | "ctx" | "settings" | "user">,
  loaded: () => GoalsAndThreads | undefined,
): void {
  const { pi, ctx, settings } = session;
  if (settings.compaction.percentLeft === 0 || pi.getSettings().compaction?.enabled === false) return;
  let tokens = 0;
  let triedAtTokens: number | undefined;
  let stopListening: (() => void) | undefined;
  const limit = (): number =>
    (ctx.model?.contextWindow || Number.POSITIVE_INFINITY) * (1 - settings.compaction.percentLeft / 100);
  const atBoundary = async (event: TurnEndEvent): Promise<TurnEndEventResult | undefined> => {
    stopListening?.();
    stopListening = undefined;
    if (triedAtTokens !== undefined && tokens < triedAtTokens + limit() * REGROWTH) return undefined;
    triedAtTokens = tokens;
    return (await loadCompaction()).compactEarly(session, loaded(), event, limit());
  };
  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") tokens = calculateContextTokens(message.usage);
    else if (message.role !== "toolResult") return;
    else for (const block of message.content) tokens += block.type === "text" ? block.text.length / CHARS_PER_TOKEN : 0;
    // Pi rebuilds the whole context for every `turn_end` handler, so there is one only when it is needed.
    if (tokens >= limit()) stopListening ??= pi.on("turn_end", atBoundary);
    else if (message.role === "assistant" && tokens > 0) triedAtTokens = undefined;
  });
}
