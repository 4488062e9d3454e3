import { EventEmitter, once } from "node:events";
import xterm from "@xterm/headless";
import { startPty } from "./pty.ts";
import { PI_CLI, WEFT } from "./scratch.ts";

const KEYS = {
  enter: "\r",
  escape: "\x1b[27u",
  up: "\x1b[A",
  down: "\x1b[B",
  tab: "\t",
  home: "\x1b[H",
  end: "\x1b[F",
  pageDown: "\x1b[6~",
  shiftEnter: "\x1b[13;2u",
  panel: "\x1b[115;6u",
  expand: "\x0f",
};

const WAIT_MS = 20_000;

/** A real Pi in a pseudo-terminal, with an emulator on the other end. */
export function startTerminal(
  scratch,
  { cli = PI_CLI, args = [], extensions = [WEFT], columns = 100, rows = 32, background = "0000/0000/0000" } = {},
) {
  const emulator = new xterm.Terminal({ cols: columns, rows, allowProposedApi: true });
  const child = startPty([process.execPath, cli, ...extensions.flatMap((path) => ["-e", path]), ...args], {
    columns,
    rows,
    cwd: scratch.cwd,
    env: { ...scratch.env, TERM: "xterm-256color", COLORTERM: "truecolor" },
  });
  const changes = new EventEmitter().setMaxListeners(0);
  emulator.onData((reply) => child.write(reply));
  emulator.parser.registerOscHandler(11, () => {
    child.write(`\x1b]11;rgb:${background}\x1b\\`);
    return true;
  });
  child.output.on("data", (data) => {
    terminal.bytes += data.length;
    terminal.onBytes?.(data);
    emulator.write(data, () => changes.emit("change"));
  });
  const terminal = {
    emulator,
    get pid() {
      return child.pid;
    },
    bytes: 0,
    exited: child.exited,
    line: (row) => emulator.buffer.active.getLine(emulator.buffer.active.viewportY + row),
    screen: () =>
      Array.from({ length: emulator.rows }, (_, row) => terminal.line(row)?.translateToString(true)).join("\n"),
    press: (...keys) => child.write(keys.map((key) => KEYS[key] ?? key).join("")),
    /** Waits until the screen matches or, with `present` false, no longer does. */
    async shows(pattern, present = true) {
      const signal = AbortSignal.timeout(WAIT_MS);
      const matches = () =>
        typeof pattern === "string" ? terminal.screen().includes(pattern) : pattern.test(terminal.screen());
      while (matches() !== present) {
        await once(changes, "change", { signal }).catch(() => {
          throw new Error(`The screen ${present ? "never showed" : "kept showing"} ${pattern}:\n${terminal.screen()}`);
        });
      }
    },
    /** Pasted, so that no completion menu takes the Enter. */
    submit: (text) => child.write(`\x1b[200~${text}\x1b[201~\r`),
    paste: (text) => child.write(`\x1b[200~${text}\x1b[201~`),
    resize(width, height) {
      emulator.resize(width, height);
      child.resize(width, height);
    },
    kill: () => process.kill(child.pid, "SIGKILL"),
  };
  return terminal;
}
