import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readlinkSync } from "node:fs";
import { quote } from "shell-quote";

/** Runs a program in a pseudo-terminal. util-linux's `script` makes one, so the tests need no native module. */
export function startPty(command, { columns, rows, cwd, env }) {
  const line = `stty cols ${columns} rows ${rows}; exec ${quote(command)}`;
  const script = spawn("script", ["-qefc", line, "/dev/null"], { cwd, env, stdio: ["pipe", "pipe", "inherit"] });
  script.stdin.on("error", () => {});
  const pty = {
    output: script.stdout.setEncoding("utf8"),
    exited: once(script, "exit").then(([status]) => status),
    get pid() {
      return Number.parseInt(readFileSync(`/proc/${script.pid}/task/${script.pid}/children`, "utf8"), 10);
    },
    write: (data) => script.stdin.write(data),
    resize: (width, height) =>
      execFileSync("stty", ["-F", readlinkSync(`/proc/${pty.pid}/fd/0`), "cols", `${width}`, "rows", `${height}`]),
  };
  return pty;
}
