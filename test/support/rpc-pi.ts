import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { PI_CLI, WEFT } from "./scratch.ts";

function launch(scratch, args, { cli = PI_CLI, extensions = [WEFT], env = {}, cwd = scratch.cwd }) {
  const loads = extensions.flatMap((path) => ["-e", path]);
  return spawn(process.execPath, [cli, ...loads, ...args], { cwd, env: { ...scratch.env, ...env } });
}

/** Runs Pi to its end, as a script would. */
export async function runPi(scratch, args, options = {}) {
  const child = launch(scratch, args, options);
  child.stdin.end();
  const result = { stdout: "", stderr: "", status: null };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding(options.encoding ?? "utf8").on("data", (text) => {
      result[name] += text;
    });
  }
  [result.status] = await once(child, "close");
  return result;
}

/** A real Pi in RPC mode. `onDialog(request)` returns the answer's fields, or nothing to leave the dialog open. */
export const startPi = (scratch, { args = [], onDialog, ...options } = {}) =>
  connect(launch(scratch, ["--mode", "rpc", ...args], options), onDialog);

let nextId = 0;

/** Talks to a Pi. With `opening`, that command comes before all others. */
export function connect(child, onDialog = () => undefined, opening = undefined) {
  const changes = new EventEmitter().setMaxListeners(0);
  const write = (record) => child.stdin.write(`${JSON.stringify(record)}\n`);
  const isNotice = (record) => record.type === "extension_ui_request" && record.method === "notify";
  const isDialog = (record) => ["confirm", "select", "input", "editor"].includes(record.method);
  let opened;
  let rest = "";
  let gone = false;
  for (const emitter of [child, child.stdin]) emitter.setMaxListeners(0);
  child.stdin.on("error", () => {});
  child.stderr.setEncoding("utf8").on("data", (text) => {
    pi.stderr += text;
  });
  child.stdout.setEncoding("utf8").on("data", (text) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      const record = JSON.parse(line);
      pi.records.push(record);
      if (isDialog(record)) {
        Promise.resolve(onDialog(record)).then(
          (answer) => answer && write({ type: "extension_ui_response", id: record.id, ...answer }),
        );
      }
    }
    changes.emit("change");
  });
  const pi = {
    pid: child.pid,
    records: [],
    stderr: "",
    exited: once(child, "close").then(([status]) => {
      gone = true;
      changes.emit("change");
      return status;
    }),
    /** The first record from index `from` on, past or future, that `matches`. */
    async record(matches, from = 0) {
      for (let index = from; ; index++) {
        while (index >= pi.records.length) {
          if (gone) throw new Error(`Pi exited. ${pi.stderr}`);
          await once(changes, "change");
        }
        if (matches(pi.records[index])) return pi.records[index];
      }
    },
    async send(type, fields = {}) {
      if (opened) await opened;
      const id = `c${nextId++}`;
      const from = pi.records.length;
      write({ id, type, ...fields });
      const response = await pi.record((record) => record.type === "response" && record.id === id, from);
      if (!response.success) throw new Error(`${type} failed: ${response.error}`);
      return response.data;
    },
    prompt: (message) => pi.send("prompt", { message, streamingBehavior: "steer" }),
    settled: (from = 0) => pi.record((record) => record.type === "agent_settled", from),
    /** Prompts, and waits until the run settles. */
    async run(message) {
      const from = pi.records.length;
      await pi.prompt(message);
      await pi.settled(from);
    },
    /** Runs a slash command and returns what it told the user. */
    async command(message) {
      const from = pi.records.length;
      await pi.prompt(message);
      return pi.notices(from).join("\n");
    },
    /** Runs a slash command with `--json`. */
    async json(command, rest = "") {
      const from = pi.records.length;
      await pi.prompt(`${command} --json ${rest}`);
      return JSON.parse(pi.notices(from).findLast((notice) => notice.startsWith("{")));
    },
    state: async () => (await pi.json("/weft", "state")).state,
    notices: (from = 0) => pi.records.slice(from).flatMap((record) => (isNotice(record) ? [record.message] : [])),
    dialogs: () => pi.records.filter(isDialog),
    errors: () => pi.records.filter((record) => record.type === "extension_error"),
    toolResults: (name) =>
      pi.records
        .filter((record) => record.type === "tool_execution_end" && record.toolName === name)
        .map(({ result, isError }) => ({ text: result.content[0]?.text, details: result.details, isError })),
    /** Weft's logged events so far, optionally of one type. */
    events: (type) => pi.records.flatMap(eventsOf).filter((event) => !type || event.type === type),
    /** The first logged event, past or future, of this type that `matches`. */
    async event(type, matches = () => true, from = 0) {
      const wanted = (event) => event.type === type && matches(event);
      return eventsOf(await pi.record((record) => eventsOf(record).some(wanted), from)).find(wanted);
    },
    sessionFile: async () => (await pi.send("get_state")).sessionFile,
    quit() {
      child.stdin.end();
      return pi.exited;
    },
    kill() {
      child.kill("SIGKILL");
      return pi.exited;
    },
    disconnect() {
      for (const stream of [child.stdout, child.stderr]) stream.removeAllListeners("data");
      return child;
    },
  };
  opened = opening && pi.send(opening);
  return pi;
}

const eventsOf = (record) =>
  record.type === "entry_appended" && record.entry.customType === "weft" ? record.entry.data.events : [];
