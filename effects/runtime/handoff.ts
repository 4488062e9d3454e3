import { rmSync } from "node:fs";
import { LIMITS } from "../../reducers/limits.ts";
import { PROTOCOL_VERSION } from "../child/protocol.ts";
import type { WriteSpan } from "../files/attribution.ts";
import { dismiss } from "../host-pool/pool.ts";
import type { HostHandle } from "../host-pool/process.ts";

/** What one instance of Weft leaves for the next across `/reload`. It is data only: code kept here would go stale. */
export interface Handoff {
  hosts: HostHandle[];
  /** Whether wake-ups were on hold. */
  held: boolean;
  /** Why the session may not be written to. A reload does not cure that. */
  halted: string | undefined;
  /** The files of locks that stay held until the next instance takes them again. */
  tickets: string[];
  /** The writes that are under way. */
  spans: Map<string, WriteSpan>;
  /** Where transcripts go. */
  folder: string;
}

// The next instance may be another version, so this key and the fields that it needs to clean up never change.
const KEY = Symbol.for("pi-weft.survivors");
const shared = globalThis as { [KEY]?: Handoff & { version: number; sessionId: string; timer: NodeJS.Timeout } };

/** If nobody takes it in time, because Weft was removed or failed to load, the hosts stop their threads and leave. */
export function leaveHandoff(sessionId: string, handoff: Handoff): void {
  const timer = setTimeout(() => takeHandoff(""), LIMITS.shutdownGraceMs).unref();
  shared[KEY] = { ...handoff, version: PROTOCOL_VERSION, sessionId, timer };
}

export function takeHandoff(sessionId: string): Handoff | undefined {
  const left = shared[KEY];
  shared[KEY] = undefined;
  clearTimeout(left?.timer);
  for (const ticket of left?.tickets ?? []) rmSync(ticket, { force: true });
  if (left?.version === PROTOCOL_VERSION && left.sessionId === sessionId) return left;
  for (const host of left?.hosts ?? []) dismiss(host);
  return undefined;
}
