import type { Theme, ToolRenderers } from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import { plural, quoted } from "../../reducers/text.ts";
import type { QuestionOutcome } from "../tools/ask.ts";
import { cleanRequest } from "../tools/thread-request.ts";
import { cachedView, firstLines, plainLine, view } from "../views/lines.ts";
import { causeOf, partsOf, spokenLines } from "../views/spoken.ts";

export type ResultRenderer = NonNullable<ToolRenderers["renderResult"]>;

const COLLAPSED_LINES = 6;

const titleRow = (theme: Theme, title: string, rest: unknown, isError = false): Component =>
  cachedView(() => [
    `${isError ? theme.fg("error", "✗ ") : ""}${theme.bold(theme.fg("toolTitle", title))} ${theme.fg("muted", plainLine(String(rest ?? "")))}`,
  ]);

/** A result's text, after `reword` has made it fit for people. */
const textResult =
  (reword: (text: string, isError: boolean) => string): ResultRenderer =>
  ({ content }, { expanded }, theme, { isError }) =>
    cachedView((width) => {
      const text = content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
      const lines = spokenLines(reword(text, isError), theme, width);
      return expanded ? lines : firstLines(lines, COLLAPSED_LINES, theme);
    });

const plainResult = textResult((text, isError) => (isError ? causeOf(text) : text));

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
  renderCall: (args, theme, { argsComplete, isPartial, isError }) =>
    titleRow(theme, "threads", describeRequest(args, argsComplete || !isPartial), isError),
  renderResult: (...args) => threads(...args) ?? plainResult(...args),
});

const CLAIMS = new Map([
  ["complete", "completion claimed"],
  ["working", "notes saved"],
  ["waiting", "wait requested"],
  ["blocked", "blocker reported"],
  ["paused", "pause requested"],
]);

/** Its first sentence says why and what it quotes shows it. The rest tells the model what to do. */
const refusedClaim = textResult((text) => {
  const [own, ...rest] = partsOf(text.replace(/^Not complete\. /, ""));
  const [why] = causeOf(own?.text ?? "").split(/(?<=\.) (?=[A-Z])/, 1);
  return [why, ...rest.flatMap(({ tag, text: words }) => (tag ? [quoted(tag, words)] : []))].join("\n");
});

export const goalToolRows = (checkOutput: () => string[]): ToolRenderers => ({
  renderCall(args, theme, { isError, isPartial }) {
    const claim = CLAIMS.get(Object(args).status) ?? "update";
    const title = titleRow(theme, "goal", isError ? `${claim.split(" ")[0]} not accepted` : claim, isError);
    const output = (): string[] => checkOutput().map((line) => theme.fg("toolOutput", line));
    return isPartial ? view((width) => [...title.render(width), ...output()]) : title;
  },
  // An accepted claim is announced by its own entry.
  renderResult: (...args) => (args[3].isError ? refusedClaim(...args) : cachedView(() => [])),
});

const OUTCOMES = {
  cancelled: "Dismissed",
  unanswered: "Nobody answered in time",
  unavailable: "Nobody could be asked",
};

export const questionToolRows: ToolRenderers = {
  renderCall: (args, theme, { isError }) => titleRow(theme, "question", Object(args).question, isError),
  renderResult(...args) {
    const outcome = args[0].details as QuestionOutcome | undefined;
    if (!outcome?.status) return plainResult(...args);
    return textResult(() => (outcome.status === "answered" ? `→ ${outcome.answer}` : OUTCOMES[outcome.status]))(
      ...args,
    );
  },
};
