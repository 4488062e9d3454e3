// What can be worked out from a list of checkpoints and their store. Nothing here touches the checkout.

import { isUsers } from "../../machines/checkpoint/find.ts";
import { Refusal } from "../../machines/decision.ts";
import type { Checkpoint } from "../../reducers/checkpoint/reduce.ts";
import { foldersOf } from "./paths.ts";
import type { FileStore, Placed } from "./store.ts";
import { mergeTrees, withoutSide } from "./three-way.ts";

/** Two trees of one store. */
export interface Range {
  store: FileStore;
  from: string;
  to: string;
}

/** Refuses if a store that was deleted by hand has taken one of them along. */
export async function checkKept(store: FileStore, ...checkpoints: Checkpoint[]): Promise<Refusal | undefined> {
  for (const { tree, number } of checkpoints) {
    if (!(await store.has(tree)))
      return new Refusal("store_gone", `Checkpoint ${number} is lost, since its store, ${store.folder}, was deleted.`);
  }
  return undefined;
}

/** The changes of the checkpoints that `fit`, as pairs of trees. Neighbours make one pair. */
function runsOf(checkpoints: readonly Checkpoint[], fits: (one: Checkpoint) => boolean): Array<[string, string]> {
  const runs: Array<[string, string]> = [];
  for (const [index, checkpoint] of checkpoints.entries()) {
    const before = checkpoints[index - 1];
    if (!before || !fits(checkpoint)) continue;
    const start = index > 1 && fits(before) ? runs.pop()?.[0] : undefined;
    runs.push([start ?? before.tree, checkpoint.tree]);
  }
  return runs;
}

interface Merged {
  tree: string;
  conflicts: string[];
}

/** A merge with its conflicts left as `work` has them. They are named as the user has them too, which a rename makes differ. */
async function withoutClashes(
  store: FileStore,
  { work, base, checkout }: Record<"work" | "base" | "checkout", string>,
  marked: string,
  named: readonly string[],
): Promise<Merged> {
  const clashing = new Set([...named, ...named.map(withoutSide)]);
  const restored = (await store.changes(work, marked)).flatMap(({ path, before }) =>
    clashing.has(path) ? [{ path, entry: before }] : [],
  );
  const tree = await store.withEntries(marked, restored);
  const [carried = [], differing = [], users = []] = await Promise.all([
    store.changes(work, tree),
    store.changes(tree, checkout),
    store.changes(base, checkout),
  ]).then((lists) => lists.map((changes) => changes.map(({ path }) => path)));
  const dropped = new Set(users).intersection(new Set(differing)).difference(new Set(carried));
  return { tree, conflicts: [...new Set([...named.map(withoutSide), ...dropped])] };
}

/** The card asks for the same merges again after every checkpoint. */
const mergesIn = new WeakMap<FileStore, Map<string, Merged>>();

/** `work` with the change from `base` to `checkout`, but for the files where the two clash. */
async function withChange(store: FileStore, work: string, base: string, checkout: string): Promise<Merged> {
  const known = mergesIn.get(store) ?? new Map<string, Merged>();
  const key = `${work} ${base} ${checkout}`;
  const remembered = known.get(key);
  if (remembered) return remembered;
  const { tree, conflicts } = await mergeTrees(store, { base, work, checkout }, false);
  const merged =
    conflicts.length > 0 ? await withoutClashes(store, { work, base, checkout }, tree, conflicts) : { tree, conflicts };
  mergesIn.set(store, known.set(key, merged));
  return merged;
}

/** `start`, with the changes that the user made after the first of `checkpoints`, but for the files where they clash. */
export async function withUsersChanges(
  store: FileStore,
  start: string,
  checkpoints: readonly Checkpoint[],
): Promise<Merged> {
  const runs = runsOf(checkpoints, isUsers);
  const steps = runs.length > 0 ? await store.steps([start, ...runs.flat()]) : [];
  const [contested, theirFolders, conflicts] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const contest = ({ path }: Placed): void => {
    contested.add(path);
    for (const folder of foldersOf(path)) theirFolders.add(folder);
  };
  const isContested = ({ path }: Placed): boolean =>
    theirFolders.has(path) || [path, ...foldersOf(path)].some((one) => contested.has(one));
  // Changes to files that nobody else has touched need no merge, and are placed in one go.
  const plain = new Map<string, Placed>();
  let tree = start;
  for (const [index, [base, checkout]] of runs.entries()) {
    const [others = [], users = []] = steps.slice(2 * index, 2 * index + 2);
    others.forEach(contest);
    if (!users.some(isContested)) {
      for (const placed of users) plain.set(placed.path, placed);
      continue;
    }
    const merged = await withChange(store, await store.withEntries(tree, [...plain.values()]), base, checkout);
    plain.clear();
    users.forEach(contest);
    for (const path of merged.conflicts) conflicts.add(path);
    tree = merged.tree;
  }
  return { tree: await store.withEntries(tree, [...plain.values()]), conflicts: [...conflicts] };
}

/** The files that the checkpoints which `fit` have touched: from before the first such change to after the last. */
export async function changesBy(
  store: FileStore,
  checkpoints: readonly Checkpoint[],
  fits: (one: Checkpoint) => boolean,
): Promise<Range | undefined> {
  const runs = runsOf(checkpoints, fits);
  const to = runs.at(-1)?.[1];
  if (!to) return undefined;
  const earliest = new Map<string, Placed>();
  const latest = new Map<string, Placed>();
  for (const [before, after] of runs) {
    for (const change of await store.changes(before, after)) {
      if (!earliest.has(change.path)) earliest.set(change.path, { path: change.path, entry: change.before });
      latest.set(change.path, { path: change.path, entry: change.after });
    }
  }
  return {
    store,
    from: await store.withEntries(to, [...earliest.values()]),
    to: await store.withEntries(to, [...latest.values()]),
  };
}

/** What the goal has changed. In the `mixed` files, the user's changes cannot be told apart and are shown too. */
export async function goalsChanges(
  store: FileStore,
  checkpoints: readonly Checkpoint[],
): Promise<Range & { mixed: string[] }> {
  const { tree: from, conflicts: mixed } = await withUsersChanges(store, checkpoints[0]?.tree ?? "", checkpoints);
  return { store, from, to: checkpoints.at(-1)?.tree ?? "", mixed };
}

/** What one checkpoint has changed. */
export function changeOf(store: FileStore, checkpoints: readonly Checkpoint[], { number, tree }: Checkpoint): Range {
  return { store, from: checkpoints.findLast((one) => one.number < number)?.tree ?? tree, to: tree };
}
