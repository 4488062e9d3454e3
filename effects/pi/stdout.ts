import { Writable } from "node:stream";

/** Whether the two functions below can do their work. */
export const canReachStdout = (): boolean =>
  process.stdout instanceof Writable && typeof Object.getPrototypeOf(process.stdout).write === "function";

/** In print and JSON modes Pi points `process.stdout.write` at stderr; the stream's own method still reaches stdout. */
export function printToStdout(text: string | Buffer): Promise<unknown> {
  return new Promise((resolve) => Object.getPrototypeOf(process.stdout).write.call(process.stdout, text, resolve));
}

/** Print mode ends by printing the session's last reply, however old, and has no way to be told not to. */
export function muteStdout(): void {
  process.stdout._write = (_chunk, _encoding, next) => next();
}
