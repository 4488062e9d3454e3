// Starts a goal over RPC, prints Weft's events as they are logged, and exits when the goal ends.
// Usage: node follow-goal.mjs "<objective>" [arguments for pi]
import { spawn } from "node:child_process";

const [objective, ...piArguments] = process.argv.slice(2);
const EXIT_STATUS = { "goal.completed": 0, "goal.blocked": 2, "goal.paused": 3 };

const pi = spawn("pi", ["--mode", "rpc", ...piArguments], { stdio: ["pipe", "pipe", "inherit"] });
const send = (record) => pi.stdin.write(`${JSON.stringify(record)}\n`);

function finish(status) {
  process.exitCode ??= status;
  pi.stdin.end();
}

function handle(record) {
  if (record.type === "entry_appended" && record.entry.customType === "weft") {
    for (const event of record.entry.data.events) {
      console.log(event.type, event.name ?? event.reason ?? event.evidence ?? "");
      if (event.type in EXIT_STATUS) finish(EXIT_STATUS[event.type]);
    }
  } else if (record.method === "notify" && record.message.startsWith('{"ok":false')) {
    console.error(JSON.parse(record.message).message);
    finish(1);
  } else if (["confirm", "select", "input"].includes(record.method)) {
    send({ type: "extension_ui_response", id: record.id, cancelled: true });
  }
}

// Records end at LF only. `readline` would also split at U+2028, which JSON leaves unescaped.
let rest = "";
pi.stdout.setEncoding("utf8").on("data", (text) => {
  const lines = (rest + text).split("\n");
  rest = lines.pop();
  for (const line of lines) handle(JSON.parse(line));
});
pi.on("exit", () => finish(1));

send({ type: "prompt", message: `/goal --json --max-turns 50 -- ${objective}` });
