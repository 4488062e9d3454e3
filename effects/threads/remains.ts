import { readFileSync } from "node:fs";
import type { Thread } from "../../machines/state.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { type Remains, remainsFile } from "../host/protocol.ts";
import { settleOrphan } from "../log/restore.ts";
import type { Store } from "../log/store.ts";
import type { Session } from "../session.ts";

const POLL_MS = 250;

export function remainsOf({ transcript = "" }: Thread): Remains | undefined {
  try {
    return JSON.parse(readFileSync(remainsFile(transcript), "utf8")) as Remains;
  } catch {
    return undefined;
  }
}

/** A crashed Pi's hosts finish their last replies for a few seconds, and a quick reopening comes before that. Returns the way to stop. */
export function awaitRemains(session: Session, store: Store, orphans: readonly Thread[]): (() => void) | undefined {
  if (orphans.length === 0) return undefined;
  const until = Date.now() + LIMITS.shutdownGraceMs;
  const left = new Set(orphans);
  const look = (): void => {
    for (const orphan of left) {
      const remains = remainsOf(orphan);
      if (remains && left.delete(orphan)) settleOrphan(store, orphan, remains);
    }
    if (left.size === 0 || Date.now() > until) clearInterval(timer);
  };
  const timer = setInterval(session.guard(look), POLL_MS);
  return () => clearInterval(timer);
}
