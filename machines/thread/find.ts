import { clip } from "../../reducers/text.ts";
import { Refusal } from "../decision.ts";
import type { State, Thread } from "../state.ts";

/** Finds a thread by id, by name or, failing those, by an unambiguous id prefix. */
export function findThread(state: State, reference: string): Thread | Refusal {
  const wanted = reference.trim().toLowerCase();
  const threads = [...state.threads.values()];
  const exact = state.threads.get(wanted) ?? threads.find((thread) => thread.name.toLowerCase() === wanted);
  if (exact) return exact;
  const matches = threads.filter((thread) => thread.id.startsWith(wanted));
  if (matches.length === 1 && matches[0]) return matches[0];
  const choices = (matches.length > 0 ? matches : threads).slice(-20).map(({ id, name }) => `${name} (${id})`);
  const problem = matches.length > 0 ? "matches several threads" : "is not a thread on this branch";
  return new Refusal(
    "unknown_thread",
    `"${clip(reference, 80)}" ${problem}. Threads: ${choices.join(", ") || "none"}.`,
  );
}
