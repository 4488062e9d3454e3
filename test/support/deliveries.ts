export const entriesOf = (text) =>
  text
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => JSON.parse(line));

/** For each report on a branch, how often it was put before the model. It reads the entries itself, not through Weft's code. */
export function arrivalsOn(branch) {
  const attempts = new Map();
  const reviews = new Set();
  const arrivals = new Map();
  for (const entry of branch) {
    for (const { type, threadId, report, purpose } of entry.data?.events ?? []) {
      if (type === "thread.spawned" || type === "thread.resumed")
        attempts.set(threadId, (attempts.get(threadId) ?? 0) + 1);
      const id = `${threadId}:${attempts.get(threadId)}`;
      // A review's report becomes the verdict.
      if (purpose === "review") reviews.add(id);
      if (!report || reviews.has(id)) continue;
      // An orphan that turns out to have finished reports again, in place of the first report if that is unread.
      arrivals.set(arrivals.has(id) ? `${id}#2` : id, 0);
      if (arrivals.has(`${id}#2`) && arrivals.get(id) === 0) arrivals.delete(id);
    }
    for (const id of (entry.message ?? entry).details?.weftDelivered ?? [])
      if (arrivals.has(id)) arrivals.set(id, arrivals.get(id) + 1);
  }
  return [...arrivals.values()];
}
