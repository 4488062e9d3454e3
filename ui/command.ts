import { writeFileSync } from "node:fs";
import type { ExtensionCommandContext, RegisteredCommand } from "@earendil-works/pi-coding-agent";
import { messageOf, withoutControls } from "../effects/session.ts";
import type { Weft } from "./weft.ts";

/** How a command ended. `code` is a stable word for scripts. */
export interface Reply {
  ok: boolean;
  code: string;
  /** Empty when there is nothing to tell a person. */
  message: string;
}

export interface Command {
  description: string;
  complete?: RegisteredCommand["getArgumentCompletions"];
  run(args: string, ctx: ExtensionCommandContext, json: boolean): Promise<Reply>;
  /** Runs after the reply is out, for a step that ends the session, such as a reload. */
  afterwards?(reply: Reply, ctx: ExtensionCommandContext): Promise<void> | void;
}

const JSON_FLAG = /^\s*--json(?:\s+|$)/;

/** Registers a slash command that answers people with a message, and scripts (`--json`) with one object. */
export function registerCommand(weft: Weft, name: string, command: Command): void {
  const { session } = weft;
  session.pi.registerCommand(name, {
    description: command.description,
    getArgumentCompletions: command.complete,
    async handler(args, ctx) {
      const json = JSON_FLAG.test(args);
      const reply = await command
        .run(args.replace(JSON_FLAG, ""), ctx, json)
        .catch((error: unknown): Reply => ({ ok: false, code: "error", message: messageOf(error) }));
      if (session.closed) return;
      const { ok, code, message } = reply;
      const text = json ? JSON.stringify({ ok, code, message, state: await weft.snapshot() }) : message;
      if (!ctx.hasUI && !ok) process.exitCode ||= 1;
      // Pi points process.stdout at stderr in print mode.
      if (text && !ctx.hasUI && (json || (ok && ctx.mode === "print"))) writeFileSync(1, `${withoutControls(text)}\n`);
      else if (text) session.notify(text, ok ? "info" : "error");
      await command.afterwards?.(reply, ctx);
    },
  });
}
