import { calculateContextTokens, type ExtensionContext, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { USAGE_KIND } from "../../effects/log/names.ts";

type Reader = Pick<ExtensionContext["sessionManager"], "getEntries" | "getEntry" | "getLeafId">;

/** The session's cost and context size, kept up by reading only the entries that are new. */
export class UsageTotals {
  readonly cost = { total: 0, threads: 0 };
  readonly #reader: Reader;
  /** The context size at each entry. It is unknown between a compaction and the next reply. */
  readonly #tokensAt = new Map<string | null, number | undefined>([[null, 0]]);

  constructor(reader: Reader) {
    this.#reader = reader;
    for (const entry of reader.getEntries()) this.#add(entry);
  }

  /** Catches up with the session, and returns the tokens in its context. */
  update(): number | undefined {
    const leafId = this.#reader.getLeafId();
    const fresh: SessionEntry[] = [];
    for (let id = leafId; id !== null && !this.#tokensAt.has(id); ) {
      const entry = this.#reader.getEntry(id);
      if (entry) fresh.push(entry);
      id = entry?.parentId ?? null;
    }
    for (const entry of fresh.reverse()) this.#add(entry);
    return this.#tokensAt.get(leafId);
  }

  #add(entry: SessionEntry): void {
    const holder = entry.type === "message" ? entry.message : entry;
    const usage = "usage" in holder ? holder.usage : undefined;
    const cost = usage?.cost?.total || 0;
    this.cost.total += cost;
    if (entry.type === "usage" && entry.kind === USAGE_KIND) this.cost.threads += cost;
    const measured = usage && "role" in holder && holder.role === "assistant" ? calculateContextTokens(usage) : 0;
    this.#tokensAt.set(
      entry.id,
      entry.type === "compaction" ? undefined : measured || this.#tokensAt.get(entry.parentId),
    );
  }
}
