import type { Theme, ToolRenderers } from "@earendil-works/pi-coding-agent";
import { type Component, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { plural } from "../../reducers/text.ts";
import { cleanRequest } from "../tools/thread-request.ts";
import { cachedView, plainBlock, plainLine } from "../views/lines.ts";

export type ResultRenderer = NonNullable<ToolRenderers["renderResult"]>;

const COLLAPSED_LINES = 6;

const titleRow = (theme: Theme, title: string, rest: unknown): Component =>
  cachedView(() => [`${theme.bold(theme.fg("toolTitle", title))} ${theme.fg("muted", plainLine(String(rest ?? "")))}`]);

const textResult: ResultRenderer = ({ content }, { expanded }, theme, { isError }) =>
  cachedView((width) => {
    const text = plainBlock(content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n"));
    const lines = text ? wrapTextWithAnsi(text, Math.max(2, width)) : [];
    const shown = expanded ? lines : lines.slice(0, COLLAPSED_LINES);
    const more =
      shown.length < lines.length ? [theme.fg("dim", `… ${plural(lines.length - shown.length, "more line")}`)] : [];
    return [...shown.map((line) => theme.fg(isError ? "warning" : "toolOutput", line)), ...more];
  });

function describeRequest(args: unknown, isComplete: boolean): string {
  try {
    const { action, task, tasks, chain, agent, threadId, all, message } = cleanRequest(args);
    if (action !== "spawn") return [action, threadId ?? (all && "all"), message ?? task].filter(Boolean).join(" ");
    if ([task, tasks, chain].filter(Boolean).length === 1) {
      return tasks
        ? `spawn ${plural(tasks.length, "task")}`
        : chain
          ? `spawn a chain of ${chain.length}`
          : `spawn ${agent ? `${agent}: ` : ""}${task}`;
    }
  } catch {
    // Said below. Arguments that are still streaming are often invalid for a moment.
  }
  return isComplete ? "invalid request" : "…";
}

/** `threads` draws a result's threads, once there is a runtime to ask. */
export const threadToolRows = (
  threads: (...args: Parameters<ResultRenderer>) => Component | undefined,
): ToolRenderers => ({
  renderCall: (args, theme, { argsComplete, isPartial }) =>
    titleRow(theme, "threads", describeRequest(args, argsComplete || !isPartial)),
  renderResult: (...args) => threads(...args) ?? textResult(...args),
});

export const goalToolRows: ToolRenderers = {
  renderCall: (args, theme) => titleRow(theme, "goal", Object(args).status),
  // An accepted claim is announced by its own entry.
  renderResult: (...args) => (args[3].isError ? textResult(...args) : cachedView(() => [])),
};

export const questionToolRows: ToolRenderers = {
  renderCall: (args, theme) => titleRow(theme, "question", Object(args).question),
  renderResult: textResult,
};
