import { existsSync } from "node:fs";
import { type ExtensionContext, SessionManager } from "@earendil-works/pi-coding-agent";

type Reader = ExtensionContext["sessionManager"];

/** Extensions are given the session manager as read-only, and it is the real one. */
export const canAppendMessage = (reader: Reader): reader is SessionManager => reader instanceof SessionManager;

/** Pi writes no file until a session holds a message, so what a command has logged would be lost in a crash. */
export function saveFreshSession(reader: Reader, content: string): void {
  const file = reader.getSessionFile();
  if (file && !existsSync(file) && canAppendMessage(reader))
    reader.appendMessage({ role: "user", content, timestamp: Date.now() });
}
