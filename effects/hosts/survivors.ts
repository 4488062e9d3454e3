import { rmSync } from "node:fs";
import { LIMITS } from "../../reducers/limits.ts";
import { PROTOCOL_VERSION } from "../host/protocol.ts";
import { dismiss } from "./host-pool.ts";
import type { HostHandle } from "./host-process.ts";

/** What one instance of Weft leaves for the next across `/reload`. */
export interface Survivors {
  hosts: HostHandle[];
  /** Whether wake-ups were on hold. */
  held: boolean;
  /** Why the session may not be written to. A reload does not cure that. */
  halted: string | undefined;
  /** The files of locks that stay held until the next instance takes them again. */
  tickets: string[];
  /** Where transcripts go. */
  folder: string;
}

interface Parcel extends Survivors {
  version: number;
  sessionId: string;
  timer: NodeJS.Timeout;
}

const KEY = Symbol.for("pi-weft.survivors");
const shelf = globalThis as { [KEY]?: Parcel };

/** If nobody takes them in time, because Weft was removed or failed to load, the hosts stop their threads and leave. */
export function leaveSurvivors(sessionId: string, survivors: Survivors): void {
  const timer = setTimeout(() => takeSurvivors(""), LIMITS.shutdownGraceMs).unref();
  shelf[KEY] = { ...survivors, version: PROTOCOL_VERSION, sessionId, timer };
}

export function takeSurvivors(sessionId: string): Survivors | undefined {
  const parcel = shelf[KEY];
  shelf[KEY] = undefined;
  clearTimeout(parcel?.timer);
  for (const ticket of parcel?.tickets ?? []) rmSync(ticket, { force: true });
  if (parcel?.version === PROTOCOL_VERSION && parcel.sessionId === sessionId) return parcel;
  for (const host of parcel?.hosts ?? []) dismiss(host);
  return undefined;
}
