import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { goal, SPEC, started, thread } from "../support/given.ts";
import { ROOT } from "../support/scratch.ts";

const COST = { input: 0.001, output: 0.0001, cacheRead: 0, cacheWrite: 0, total: 0.0011 };
const USAGE = { input: 100, output: 10, cacheRead: 0, cacheWrite: 0, totalTokens: 110, cost: COST };

export const assistant = (content) => ({
  role: "assistant",
  content,
  api: "openai-completions",
  provider: "scripted",
  model: "main",
  usage: USAGE,
  stopReason: "stop",
  timestamp: 0,
});

/** Writes entries as one chain of a Pi session file. */
export function writeSession(path, cwd, entries) {
  const timestamp = new Date().toISOString();
  const chained = entries.map((entry, index) => ({
    id: `e${index}`,
    parentId: index > 0 ? `e${index - 1}` : null,
    timestamp,
    ...entry,
  }));
  writeFileSync(
    path,
    [{ type: "session", version: 3, id: "big", timestamp, cwd }, ...chained]
      .map((entry) => `${JSON.stringify(entry)}\n`)
      .join(""),
  );
  return path;
}

/** A finished goal of `size` turns, each with a thread, in the entries that Weft itself writes. */
export function bigSession(scratch, size, transcript = "/none") {
  const spec = {
    ...SPEC,
    role: "scout",
    model: "scripted/main",
    cwd: scratch.cwd,
    checkout: scratch.cwd,
    prompt: readFileSync(join(ROOT, "agents/scout.md"), "utf8"),
  };
  const logged = (...events) => ({ type: "custom", customType: "weft", data: { v: 2, events } });
  const turns = Array.from({ length: size }, (_, index) => {
    const id = index.toString(16).padStart(8, "0");
    const text = `Finding ${index}. `.repeat(30);
    const charge = {
      type: "usage",
      kind: "weft-thread",
      provider: "scripted",
      model: "main",
      usage: USAGE,
      note: `${id} g`,
    };
    return [
      logged(
        thread("spawned", id, {
          name: `scout-${index}`,
          task: `Look into part ${index}`,
          purpose: "task",
          batch: id,
          goalId: "g",
          remarks: [],
          spec,
        }),
      ),
      logged(thread("started", id, { sessionId: "big", transcript })),
      { type: "message", message: assistant([{ type: "text", text: "Waiting." }]) },
      logged(goal("turn_ended", { progress: true })),
      logged(goal("slept")),
      charge,
      charge,
      logged(thread("completed", id, { report: { text, chars: text.length, files: [] } })),
      logged(goal("woke")),
      {
        type: "custom_message",
        customType: "weft-message",
        content: text,
        display: true,
        details: { weftDelivered: [`${id}:1`], weftFormat: 2 },
      },
    ];
  });
  return writeSession(join(scratch.home, "big.jsonl"), scratch.cwd, [
    logged(started()),
    ...turns.flat(),
    logged(goal("completed", { evidence: "Done." })),
  ]);
}
