import { existsSync, statSync } from "node:fs";
import { isToolCallEventType } from "@earendil-works/pi-coding-agent";
import type { Store } from "../log/store.ts";
import { toolPath } from "../os/paths.ts";
import type { Uses } from "../session/session.ts";
import type { ThreadMonitor } from "./monitor.ts";

const modifiedAt = (path: string): number | undefined => (existsSync(path) ? statSync(path).mtimeMs : undefined);

/**
 * Keeps the parent's `edit` and `write` off the files that a running writer has changed.
 * Returns the test for a file that the parent wrote last: a child cannot tell those from its own shell commands' work.
 */
export function guardParentEdits(
  { pi, ctx }: Uses<"pi" | "ctx">,
  store: Store,
  monitor: ThreadMonitor,
): (path: string) => boolean {
  const edits = new Map<string, number | undefined>();
  const isParents = (path: string): boolean => edits.has(path) && edits.get(path) === modifiedAt(path);

  pi.on("tool_call", (call) => {
    if (!isToolCallEventType("edit", call) && !isToolCallEventType("write", call)) return undefined;
    const path = toolPath(ctx.cwd, call.input.path);
    const writer = isParents(path) ? undefined : monitor.writerOf(path);
    const reason = `Thread ${writer?.name} is running and has changed this file. Steer it, or wait for it.`;
    return writer && { block: true, reason };
  });

  pi.on("tool_result", ({ toolName, input, isError }) => {
    if (isError || (toolName !== "edit" && toolName !== "write") || store.state.open.size === 0) return;
    const path = toolPath(ctx.cwd, String(input.path));
    edits.set(path, modifiedAt(path));
  });
  return isParents;
}
