export const entriesOf = (text) =>
  text
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => JSON.parse(line));

/** For each report on a branch, how often it was put before the model. It reads the entries itself, not through Weft's code. */
export function arrivalsOn(branch) {
  const attempts = new Map();
  const arrivals = new Map();
  for (const entry of branch) {
    for (const { type, threadId, report } of entry.data?.events ?? []) {
      if (type === "thread.spawned" || type === "thread.resumed")
        attempts.set(threadId, (attempts.get(threadId) ?? 0) + 1);
      if (report) arrivals.set(`${threadId}:${attempts.get(threadId)}`, 0);
    }
    for (const id of (entry.message ?? entry).details?.weftDelivered ?? [])
      if (arrivals.has(id)) arrivals.set(id, arrivals.get(id) + 1);
  }
  return [...arrivals.values()];
}
