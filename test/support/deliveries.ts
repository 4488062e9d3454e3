import { toLogEntry } from "../../effects/log/facts.ts";

export const entriesOf = (text) =>
  text
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => JSON.parse(line));

/** For each report on a branch, how often it was put before the model. */
export function arrivalsOn(branch) {
  const attempts = new Map();
  const arrivals = new Map();
  for (const fact of branch.flatMap((entry) => toLogEntry(entry).facts)) {
    for (const { type, threadId, report } of fact.events ?? []) {
      if (type === "thread.spawned" || type === "thread.resumed")
        attempts.set(threadId, (attempts.get(threadId) ?? 0) + 1);
      if (report) arrivals.set(`${threadId}:${attempts.get(threadId)}`, 0);
    }
    for (const id of fact.letterIds ?? []) if (arrivals.has(id)) arrivals.set(id, arrivals.get(id) + 1);
  }
  return [...arrivals.values()];
}
