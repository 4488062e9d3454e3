import type { AgentMessage } from "@earendil-works/pi-agent-core";
import {
  type CompactionEntryDraft,
  DEFAULT_COMPACTION_SETTINGS,
  findCutPoint,
  generateSummaryWithUsage,
  type ProjectedSessionEntry,
} from "@earendil-works/pi-coding-agent";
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

/**
 * Summarises the older part of the context, as a draft for a turn boundary. `ctx.compact()` would abort the run,
 * which looks like Escape to every extension. Yields `undefined` if there is too little to summarise.
 */
export async function draftCompaction(
  { pi, ctx }: Uses<"pi" | "ctx">,
  context: readonly ProjectedSessionEntry[],
  keepAtMostTokens: number,
): Promise<CompactionEntryDraft | undefined> {
  const { model, modelRegistry, signal } = ctx;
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
    (...request) => modelRegistry.streamSimple(...request),
  );
  if (signal?.aborted) return undefined;
  if (text.trim() === "") throw new Error("the summary was empty");
  const details = fileLists(older, previous?.details as Partial<FileLists> | undefined);
  const changed =
    details.modifiedFiles.length > 0
      ? `\n\n<modified-files>\n${details.modifiedFiles.join("\n")}\n</modified-files>`
      : "";
  return { type: "compaction", summary: text + changed, firstKeptEntryId, details, usage };
}
