import type { AgentMessage } from "@earendil-works/pi-agent-core";
import {
  type CompactionEntryDraft,
  type CompactionResult,
  DEFAULT_COMPACTION_SETTINGS,
  findCutPoint,
  generateSummaryWithUsage,
  type ProjectedSessionEntry,
  type SessionBeforeCompactEvent,
} from "@earendil-works/pi-coding-agent";
import { hookedEvents, providerHooks, withHooks } from "../guards/provider-hooks.ts";
import { extensionsOf } from "../guards/run-handlers.ts";
import { unlessAborted } from "../os/batches.ts";
import type { Uses } from "../session/session.ts";

interface FileLists {
  readFiles: string[];
  modifiedFiles: string[];
}

const HANDOFF =
  "Write a handoff that lets the work go on without the conversation: the aim, what is done, what was decided and why, what comes next, and which files changed.";
const LISTED_FILES = 100;

function fileLists(messages: readonly AgentMessage[], earlier: Partial<FileLists> | undefined): FileLists {
  const calls = messages.flatMap((message) => (message.role === "assistant" ? message.content : []));
  const pathsOf = (tools: string[], before: string[] = []): string[] => {
    const paths = calls.flatMap((call) =>
      call.type === "toolCall" && tools.includes(call.name) && typeof call.arguments.path === "string"
        ? [call.arguments.path]
        : [],
    );
    return [...new Set([...before, ...paths])].slice(-LISTED_FILES);
  };
  return {
    readFiles: pathsOf(["read"], earlier?.readFiles),
    modifiedFiles: pathsOf(["edit", "write"], earlier?.modifiedFiles),
  };
}

interface Wish {
  cancel?: boolean;
  compaction?: CompactionResult;
}

/** Lets other extensions call a compaction off or bring their own summary, as they may with Pi's. That can take minutes. */
async function announce(
  session: Uses<"pi" | "ctx">,
  preparation: SessionBeforeCompactEvent["preparation"],
  signal: AbortSignal,
): Promise<Wish> {
  const { ctx } = session;
  const branchEntries = ctx.sessionManager.getBranch();
  const event: SessionBeforeCompactEvent = {
    type: "session_before_compact",
    preparation,
    branchEntries,
    reason: "threshold",
    willRetry: false,
    signal,
  };
  let wish: Wish = {};
  for (const { handle } of extensionsOf(session)?.handlersOf(event.type) ?? []) {
    wish = ((await unlessAborted(Promise.resolve(handle(event, ctx)), signal)) as Wish | undefined) ?? wish;
    if (wish.cancel) break;
  }
  return wish;
}

/**
 * Summarises the older part of the context, as a draft for a turn boundary. `ctx.compact()` would abort the run,
 * which looks like Escape to every extension. Yields `undefined` if there is too little to summarise.
 */
export async function draftCompaction(
  session: Uses<"pi" | "ctx" | "settings" | "user">,
  context: readonly ProjectedSessionEntry[],
  keepAtMostTokens: number,
): Promise<CompactionEntryDraft | undefined> {
  const { pi, ctx } = session;
  const { model, modelRegistry, signal = new AbortController().signal } = ctx;
  const keepTokens = Math.min(
    keepAtMostTokens,
    pi.getSettings().compaction?.keepRecentTokens ?? DEFAULT_COMPACTION_SETTINGS.keepRecentTokens,
  );
  const previous = context.map(({ sourceEntry }) => sourceEntry).find((entry) => entry.type === "compaction");
  const entries = context.filter(({ sourceEntry }) => sourceEntry.type !== "compaction");
  const sources = entries.map(({ sourceEntry }) => sourceEntry);
  const cut = findCutPoint(sources, 0, sources.length, keepTokens).firstKeptEntryIndex;
  const older = entries.slice(0, cut).flatMap(({ messages }) => messages.filter(({ role }) => role !== "system"));
  const firstKeptEntryId = sources[cut]?.id;
  if (!model || !firstKeptEntryId || older.length === 0) return undefined;
  const details = fileLists(older, previous?.details as Partial<FileLists> | undefined);
  const preparation: SessionBeforeCompactEvent["preparation"] = {
    firstKeptEntryId,
    messagesToSummarize: older,
    turnPrefixMessages: [],
    isSplitTurn: false,
    tokensBefore: ctx.getContextUsage()?.tokens ?? 0,
    previousSummary: previous?.summary,
    fileOps: { read: new Set(details.readFiles), written: new Set(), edited: new Set(details.modifiedFiles) },
    settings: { ...DEFAULT_COMPACTION_SETTINGS, ...pi.getSettings().compaction, keepRecentTokens: keepTokens },
  };
  const { cancel, compaction } = await announce(session, preparation, signal);
  if (cancel || signal.aborted) return undefined;
  if (compaction) return { ...compaction, type: "compaction" };

  const hooks = hookedEvents(session).length > 0 ? providerHooks(session, { signal }) : undefined;
  const { text, usage } = await generateSummaryWithUsage(
    older,
    model,
    undefined,
    undefined,
    undefined,
    signal,
    HANDOFF,
    previous?.summary,
    pi.getThinkingLevel(),
    (summarizer, request, options) => modelRegistry.streamSimple(summarizer, request, withHooks(options ?? {}, hooks)),
  );
  if (signal.aborted) return undefined;
  if (text.trim() === "") throw new Error("the summary was empty");
  const changed =
    details.modifiedFiles.length > 0
      ? `\n\n<modified-files>\n${details.modifiedFiles.join("\n")}\n</modified-files>`
      : "";
  return { type: "compaction", summary: text + changed, firstKeptEntryId, details, usage };
}
