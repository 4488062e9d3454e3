import type { Author } from "../../reducers/checkpoint/events.ts";
import { inBatches } from "../os/batches.ts";
import { FILE_TIME_LAG_MS } from "../os/clock.ts";
import { isListed, statsAt } from "./paths.ts";
import type { FileChange } from "./store.ts";

export interface Owner {
  by: Author;
  threadId?: string;
}

/** A time in which a tool, hook, check, merge or undo of the goal's could write. It is plain data, to outlive a reload. */
export interface WriteSpan extends Owner {
  /** Absent if a scan just before it has found everything earlier. */
  since?: number;
  until?: number;
  /** The only files that it writes, if that is known. */
  paths?: ReadonlySet<string>;
}

/** What was in the checkout and not in the record, which began at `since`. */
export interface Unseen {
  paths: ReadonlySet<string>;
  since: number;
}

const USER: Owner = { by: "user" };

/** Splits changes by whose they are: the user's first, since an undo goes back to after those. */
export async function attribute(
  root: string,
  changes: readonly FileChange[],
  spans: readonly WriteSpan[],
  unseen: Unseen,
): Promise<Array<{ owner: Owner; changes: FileChange[] }>> {
  const specificFirst = spans.toSorted((a, b) => Number(!a.paths) - Number(!b.paths));
  const replaced = new Set(changes.map(({ before }) => before?.oid));
  const kept = new Set(changes.map(({ after }) => after?.oid));
  const mayHideMove = changes.some(({ before, after }) => !after && !kept.has(before?.oid));
  const owners = await inBatches(changes, async ({ path, before, after }): Promise<Owner> => {
    const possible = specificFirst.filter(({ paths }) => !paths || paths.has(path));
    const stats = after && possible.length > 0 ? await statsAt(root, path) : undefined;
    const changedAt = stats?.ctimeMs;
    // Moving a folder leaves the times of its files as they were.
    const wasMoved = replaced.has(after?.oid);
    // New to the record is not new: the goal may have had Git track it, or moved it out of an ignored folder.
    const isOld = !!stats && stats.birthtimeMs < unseen.since - FILE_TIME_LAG_MS && !wasMoved;
    const wasUnseen = isOld && (isListed(unseen.paths, path) || (stats.birthtimeMs > 0 && !mayHideMove));
    if (!before && (unseen.paths.has(path) || wasUnseen)) return USER;
    const fits = ({ since = 0, until = Number.POSITIVE_INFINITY }: WriteSpan): boolean =>
      changedAt === undefined || (changedAt < until + 1 && (wasMoved || changedAt >= since - FILE_TIME_LAG_MS));
    return possible.find(fits) ?? USER;
  });
  const groups = Map.groupBy(changes.keys(), (index) => `${owners[index]?.by} ${owners[index]?.threadId}`);
  return [...groups.values()]
    .map((indexes) => {
      const { by, threadId } = owners[indexes[0] ?? 0] ?? USER;
      return { owner: { by, threadId }, changes: indexes.flatMap((index) => changes[index] ?? []) };
    })
    .sort((a, b) => Number(b.owner.by === "user") - Number(a.owner.by === "user"));
}
