import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { clip, oneLine } from "../../reducers/text.ts";
import type { ShellSettings } from "../os/shell.ts";
import { runShell } from "../os/shell.ts";
import { isReadOnly, namesOf } from "../roles/tool-names.ts";

export const HOOK_EVENTS = ["tool_call", "tool_result", "agent_settled", "goal_ended", "needs_user"] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

export interface Hook {
  event: HookEvent;
  /** A regular expression over tool names. Absent matches all. */
  matcher?: string;
  command: string;
  timeoutMs: number;
}

/** The hooks in force, as plain data, so that they can be sent to a host. */
export interface Hooks {
  root: string;
  /** The folder that the calls' paths are relative to. */
  cwd: string;
  settings: ShellSettings;
  list: Hook[];
  /** Why a guard may be missing from the list. Until that is mended, nothing may write. */
  broken?: string;
}

/** Well under the 32,767 characters that Windows allows one variable, and the 128 KiB of Linux. */
const PAYLOAD_VARIABLE_CHARS = 16_000;

/** Pi writes `_` for a hyphen in an MCP name, and `mcp__*__drop` means any server. */
const asRegExp = (matcher: string): RegExp =>
  new RegExp(matcher.replace(/(\[[^\]]*\])|\\?-/g, (_, set?: string) => set ?? "[-_]").replaceAll("__*", "__.*"), "i");

export const matchingHooks = (list: readonly Hook[], event: HookEvent, tool: string): Hook[] =>
  list.filter(
    (hook) =>
      hook.event === event &&
      (!hook.matcher || !tool || namesOf(tool).some((name) => asRegExp(hook.matcher ?? "").test(name))),
  );

/** Shortens long strings, so that a hook still finds each field; failing that, says that the payload is on stdin. */
function boundedJson(payload: unknown, whole: string): string {
  if (whole.length <= PAYLOAD_VARIABLE_CHARS) return whole;
  const shortened = JSON.stringify(payload, (_key, value: unknown) =>
    typeof value === "string" ? clip(value, 2000) : value,
  );
  return shortened.length <= PAYLOAD_VARIABLE_CHARS ? shortened : '{"truncated":true}';
}

/** Wraps each command that runs, so that what it writes can be recorded as the goal's. */
export type Around = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** Runs the matching hooks in order and describes their failures. `tool_call` hooks stop at the first. */
export async function runHooks(
  hooks: Hooks | undefined,
  event: HookEvent,
  tool: string,
  payload: unknown,
  signal?: AbortSignal,
  around: Around = (work) => work(),
): Promise<string[]> {
  const matching = matchingHooks(hooks?.list ?? [], event, tool);
  if (!hooks || matching.length === 0) return [];
  const json = JSON.stringify(payload);
  const values = Object.entries({ EVENT: event, TOOL: tool, PAYLOAD: boundedJson(payload, json) });
  // Pi's shell runner has no stdin, so the shell opens the payload itself.
  const folder = await mkdtemp(join(tmpdir(), "weft-hook-"));
  const env = {
    ...Object.fromEntries(
      ["WEFT", "KILLEROS"].flatMap((prefix) => values.map(([name, value]) => [`${prefix}_${name}`, value])),
    ),
    WEFT_CWD: hooks.cwd,
    WEFT_STDIN: join(folder, "payload.json"),
  };
  const failures: string[] = [];
  try {
    await writeFile(env.WEFT_STDIN, json);
    for (const { command, timeoutMs } of matching) {
      const options = { cwd: hooks.root, settings: hooks.settings, env, timeoutMs, signal };
      const { failure, output } = await around(() => runShell(`exec <"$WEFT_STDIN"; ${command}`, options));
      if (failure) failures.push(`The ${event} hook \`${oneLine(command, 80)}\` ${failure}.${output && `\n${output}`}`);
      if (signal?.aborted || (failure && event === "tool_call")) break;
    }
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
  return failures;
}

/** Why a call may not run, if it may not. */
export async function guardCall(
  hooks: Hooks | undefined,
  tool: string,
  input: unknown,
  signal?: AbortSignal,
  around?: Around,
): Promise<string | undefined> {
  // Delegation is safe, since a thread's calls come here too. A merge is not.
  const isHarmless =
    isReadOnly(tool) || (/^(weft_)?(question|subagent|goal_update)$/.test(tool) && Object(input).action !== "merge");
  if (hooks?.broken && !isHarmless)
    return `Not run: nothing may write while a guard cannot be read. Only the user can mend this: ${hooks.broken}`;
  return (await runHooks(hooks, "tool_call", tool, input, signal, around))[0];
}
