import { type AssistantMessage, contentText, type ToolCall, type ToolResultMessage } from "@earendil-works/pi-ai";
import {
  AssistantMessageComponent,
  createBashToolDefinition,
  createEditToolDefinition,
  createFindToolDefinition,
  createGrepToolDefinition,
  createLsToolDefinition,
  createReadToolDefinition,
  createWriteToolDefinition,
  type FileEntry,
  ToolExecutionComponent,
  type ToolRenderers,
  UserMessageComponent,
} from "@earendil-works/pi-coding-agent";
import type { Component, TUI } from "@earendil-works/pi-tui";
import { describeCall } from "../../../effects/log/calls.ts";
import { withFailureMark } from "../failure-mark.ts";
import { firstLines, plainBlock, view, wrapped } from "../lines.ts";
import { spokenLines, unquoted } from "../spoken.ts";

export type Item =
  | { kind: "user"; text: string }
  | { kind: "assistant"; message: AssistantMessage }
  /** `output` is what it has printed while it runs. */
  | { kind: "call"; call: ToolCall; result?: ToolResultMessage; output?: string };

export interface Display {
  thinking: boolean;
  toolDetails: boolean;
}

const BUILT_IN = new Map<string, (cwd: string) => ConstructorParameters<typeof ToolExecutionComponent>[4]>(
  Object.entries({
    read: createReadToolDefinition,
    bash: createBashToolDefinition,
    edit: createEditToolDefinition,
    write: createWriteToolDefinition,
    grep: createGrepToolDefinition,
    find: createFindToolDefinition,
    ls: createLsToolDefinition,
  }),
);

/** Pi marks prompts for the terminal's own scrollback, which a side pane must not do. */
const PROMPT_MARK = new RegExp(`${String.fromCharCode(0x1b)}\\]133;\\w${String.fromCharCode(7)}`, "g");

/** Adds entries to a transcript's items. A result replaces the item of its call, so an item never changes. */
export function addItems(items: Item[], entries: readonly FileEntry[]): void {
  for (const entry of entries) {
    const message = entry.type === "message" ? entry.message : undefined;
    if (entry.type === "custom_message") items.push({ kind: "user", text: contentText(entry.content) });
    else if (message?.role === "user") items.push({ kind: "user", text: contentText(message.content) });
    else if (message?.role === "assistant") {
      items.push({ kind: "assistant", message });
      for (const call of message.content) if (call.type === "toolCall") items.push({ kind: "call", call });
    } else if (message?.role === "toolResult") {
      const index = items.findLastIndex((item) => item.kind === "call" && item.call.id === message.toolCallId);
      const item = items[index];
      if (item?.kind === "call") items[index] = { ...item, result: message };
    }
  }
}

const harmless = <Value>(value: Value): Value =>
  JSON.parse(
    JSON.stringify(value, (_key, inner: unknown) => (typeof inner === "string" ? plainBlock(inner) : inner)),
  ) as Value;

const COLLAPSED_LINES = 6;

/** Pi would show another tool's arguments as JSON. */
const otherRows = (name: string): ToolRenderers => ({
  renderCall: (args, theme) =>
    view((width) => wrapped(describeCall(name, Object(args)), width).map((line) => theme.fg("toolTitle", line))),
  renderResult: ({ content }, { expanded }, theme) =>
    view((width) =>
      firstLines(spokenLines(contentText(content), theme, width), expanded ? Infinity : COLLAPSED_LINES, theme),
    ),
});

function componentOf(item: Item, display: Display, tui: TUI, cwd: string): Component {
  if (item.kind === "user") return new UserMessageComponent(unquoted(item.text));
  if (item.kind === "assistant")
    return new AssistantMessageComponent(item.message, !display.thinking, undefined, "thinking (t shows it)");
  const { name, id, arguments: input } = item.call;
  const component = new ToolExecutionComponent(
    name,
    id,
    input,
    { showImages: false },
    withFailureMark(BUILT_IN.get(name)?.(cwd) ?? otherRows(name), () => true),
    tui,
    cwd,
  );
  if (item.result) component.updateResult(item.result);
  else if (item.output)
    component.updateResult({ content: [{ type: "text", text: item.output }], isError: false }, true);
  component.setExpanded(display.toolDetails);
  return component;
}

/** An item through Pi's own components, so that a child's transcript reads like the parent's. */
export function itemLines(item: Item, display: Display, tui: TUI, cwd: string, width: number): string[] {
  const lines = componentOf(harmless(item), display, tui, cwd).render(Math.max(width, 8));
  return [...(item.kind === "user" ? [""] : []), ...lines.map((line) => line.replace(PROMPT_MARK, ""))];
}
