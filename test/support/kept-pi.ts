// Most of a test's time goes into starting Pi. So one that a test has left idle serves the worker's next test, in a new
// session and an emptied home, as it would a user after `/new`.
import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { unlisted } from "./processes.ts";
import { connect } from "./rpc-pi.ts";

let kept;

// This is how vitest ends a worker.
process.once("SIGTERM", () => {
  kept?.child.kill("SIGKILL");
  kept?.scratch.remove();
  process.exit();
});

/** What a running Pi cannot be told again. */
const startOf = ({ env, cwd }) => JSON.stringify([env, statSync(cwd, { throwIfNoEntry: false })?.ino]);

/** Lends the kept Pi, if there is one, to one world. That must be made in its `home`. */
export function borrowPi() {
  let own = kept;
  let used;
  kept = undefined;
  return {
    home: own?.scratch.home,
    /** `launch` starts a new one. */
    start(scratch, onDialog, launch) {
      if (used) return launch();
      const fits = own?.start === startOf(scratch);
      const pi = fits ? connect(own.child, onDialog, "new_session") : launch();
      if (!fits) own?.child.kill("SIGKILL");
      unlisted.delete(own?.child.pid);
      [own, used] = [undefined, { pi, scratch, start: startOf(scratch) }];
      return pi;
    },
    /** Returns whether a Pi is kept in this world's home. */
    async giveBack() {
      if (used && used.start === startOf(used.scratch) && (await leavesSession(used.pi)))
        own = { ...used, child: used.pi.disconnect() };
      if (kept) own?.child.kill("SIGKILL");
      if (kept || !own) return false;
      kept = own;
      unlisted.add(own.child.pid);
      return true;
    },
  };
}

async function leavesSession(pi) {
  const from = pi.records.length;
  const left = pi.send("new_session").then(({ cancelled }) => !cancelled);
  const asks = pi.record(({ method }) => method === "confirm", from).then(() => false);
  return Promise.race([left, asks, sleep(2000, false, { ref: false })]).catch(() => false);
}
