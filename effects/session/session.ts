import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../os/text.ts";
import type { Settings } from "../settings/schema.ts";
import { Lifetime } from "./lifetime.ts";
import { User } from "./user.ts";

interface Session {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly settings: Settings;
  readonly lifetime: Lifetime;
  readonly user: User;
}

/** The parts of one Pi session that a function uses, as in `Uses<"ctx" | "user">`. */
export type Uses<Part extends keyof Session> = Pick<Session, Part>;

export function openSession(pi: ExtensionAPI, ctx: ExtensionContext, settings: Settings): Session {
  const lifetime: Lifetime = new Lifetime((error) => user.notify(`Weft: ${messageOf(error)}`, "error"));
  const user = new User(ctx, lifetime.signal);
  pi.on("ui_prompt_start", ({ title }) => user.notePrompt(title ?? ""));
  pi.on("ui_prompt_end", () => user.notePrompt(undefined));
  return { pi, ctx, settings, lifetime, user };
}

/** Computes something at most once for each session. */
export function oncePerSession<Parts extends Uses<"ctx">, Value>(
  compute: (parts: Parts) => Value,
): (parts: Parts) => Value {
  const values = new WeakMap<ExtensionContext, Value>();
  return (parts) => {
    if (!values.has(parts.ctx)) values.set(parts.ctx, compute(parts));
    return values.get(parts.ctx) as Value;
  };
}

/** `wanted`, or `weft_<wanted>` when another extension holds that tool name. */
export const freeToolName = (pi: ExtensionAPI, wanted: string): string =>
  pi.getAllTools().some((tool) => tool.name === wanted) ? `weft_${wanted}` : wanted;

/** Whether a thread started this Pi. */
export const isNested = (): boolean => Number(process.env.PI_SUBAGENT_DEPTH) >= 1;

/** Whether this Pi may delegate: not if the user says so, and not if a thread started it. */
export const offersThreads = (settings: Settings): boolean => settings.threads.delegation !== "off" && !isNested();
