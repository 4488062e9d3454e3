import type { ImageContent } from "@earendil-works/pi-ai";
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { Range } from "../../effects/files/history.ts";
import type { Loader } from "../../effects/runtime/loader.ts";
import type { Uses } from "../../effects/session/session.ts";

/** What the terminal offers to commands. */
export interface Terminal {
  openPanel(): Promise<void>;
  showDiff(title: string, range: Range): Promise<void>;
  styleOutput(text: string): string;
}

export interface CommandContext {
  session: Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">;
  loader: Loader;
  /** Absent in the other modes. */
  terminal: Terminal | undefined;
  /** The images that came with the command. */
  takeImages(): ImageContent[];
}

/** How a command ended. `code` is a stable word for scripts. */
export interface Reply {
  ok: boolean;
  code: string;
  message: string;
  /** The terminal shows this already, as an entry of the log. */
  shown?: boolean;
  /** The message as the terminal shows it, if that is more than colouring it. */
  styled?: string;
  /** A diff that the terminal opens in its viewer, with a `note` in place of the message. */
  diff?: { title: string; range: Range; note?: string };
  /** More fields for the `--json` answer. */
  data?(): Promise<object>;
  /** What print mode writes in place of the message, exactly. */
  bytes?(): Promise<Buffer>;
  /** For print and JSON modes, where 0 for success and 1 for failure will not do. */
  exitStatus?: number;
  /** In the terminal, the real reply, which is still to come. */
  later?: Promise<Reply>;
  /** A step that ends the session, such as a reload, and so must come after the reply. */
  afterwards?(): Promise<unknown> | undefined;
}

export type CommandHandler = (context: CommandContext, args: string, ctx: ExtensionCommandContext) => Promise<Reply>;

export const done = (message: string, more?: Partial<Reply>): Reply => ({ ok: true, code: "ok", message, ...more });
export const refused = ({ code, message }: { code: string; message: string }): Reply => ({ ok: false, code, message });
