import { setImmediate as nextTick } from "node:timers/promises";

const BATCH = 128;

/** Maps many items a batch at a time, so that neither the terminal nor the limit on open files notices. */
export async function inBatches<Item, Result>(
  items: readonly Item[],
  each: (item: Item, index: number) => Result | Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += BATCH) {
    if (start > 0) await nextTick();
    const batch = items.slice(start, start + BATCH).map(async (item, index) => each(item, start + index));
    // None may still be at work when the caller hears of a failure.
    for (const outcome of await Promise.allSettled(batch)) {
      if (outcome.status === "rejected") throw outcome.reason;
      results.push(outcome.value);
    }
  }
  return results;
}

/** `items`, as far as an asynchronous test holds. */
export async function select<Item>(items: readonly Item[], fits: (item: Item) => Promise<boolean>): Promise<Item[]> {
  const answers = await inBatches(items, fits);
  return items.filter((_item, index) => answers[index]);
}

/** Runs jobs one after another, whether or not the one before has failed. */
export function serial(): <Result>(job: () => Promise<Result>) => Promise<Result> {
  let last: Promise<unknown> = Promise.resolve();
  return (job) => {
    const result = last.then(job, job);
    last = result;
    return result;
  };
}

/** Waits for `work`, but no longer than until `signal` aborts. */
export async function unlessAborted<Result>(
  work: Promise<Result>,
  signal: AbortSignal | undefined,
): Promise<Result | undefined> {
  if (!signal) return work;
  const aborted = Promise.withResolvers<undefined>();
  const giveUp = (): void => aborted.resolve(undefined);
  if (signal.aborted) giveUp();
  signal.addEventListener("abort", giveUp);
  return Promise.race([aborted.promise, work]).finally(() => signal.removeEventListener("abort", giveUp));
}
