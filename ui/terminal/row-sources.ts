import type { ExtensionAPI, ToolRenderers } from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import { withFailureMark } from "../views/failure-mark.ts";
import type { ThreadSources } from "../views/thread-text.ts";
import type { ResultRenderer } from "./tool-rows.ts";
import { goalToolRows, questionToolRows, threadToolRows } from "./tool-rows.ts";

/** What rows of the conversation are drawn from. Pi may ask for a row before any of it is known. */
export interface RowSources {
  /** The names that Weft's tools have got. */
  tools?: Record<OwnTool, string | undefined>;
  marksFailures: boolean;
  isFullscreen(): boolean;
  threads?: ThreadSources;
  /** The threads of a tool row, if its call has any. */
  threadRows?(...args: Parameters<ResultRenderer>): Component | undefined;
  checkOutput?(): string[];
}

type OwnTool = "subagent" | "goal_update" | "question";

const known = new WeakMap<ExtensionAPI, RowSources>();

/** The first call has tool rows drawn from them. */
export function rowSourcesOf(pi: ExtensionAPI): RowSources {
  const existing = known.get(pi);
  if (existing) return existing;
  const rows: RowSources = { marksFailures: false, isFullscreen: () => false };
  const own: Record<OwnTool, ToolRenderers> = {
    subagent: threadToolRows((...args) => rows.threadRows?.(...args)),
    goal_update: goalToolRows(() => rows.checkOutput?.() ?? []),
    question: questionToolRows,
  };
  known.set(pi, rows);
  pi.registerToolRenderer((name, next) => {
    // Before Weft's tools are registered, a name is theirs unless somebody has taken it.
    const isNamed = (tool: OwnTool): boolean =>
      rows.tools ? rows.tools[tool] === name : name === `weft_${tool}` || (name === tool && !next());
    const tool = (Object.keys(own) as OwnTool[]).find(isNamed);
    return tool ? own[tool] : withFailureMark(next(), () => rows.marksFailures);
  });
  return rows;
}
