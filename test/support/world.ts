import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { borrowPi } from "./kept-pi.ts";
import { killAll } from "./processes.ts";
import { runPi, startPi } from "./rpc-pi.ts";
import { createScratch, ROOT, WEFT } from "./scratch.ts";
import { ok, startModel } from "./scripted-model.ts";
import { startTerminal } from "./terminal-pi.ts";

const NO_HOST = "#!/bin/sh\necho This test has no script for children. >&2\nexit 1\n";

export const fixture = (name) => join(ROOT, "test/fixtures", name);

/**
 * A scripted model and a scratch project for one test, cleaned up when it ends.
 * `parent` and `child` script the two kinds of conversation; `weft` holds Weft's settings.
 * Without `child` no real host starts, which spares a goal's test a second Pi.
 */
export async function createWorld({ parent = ok, child, weft, ...options } = {}) {
  const model = await startModel((request) => (request.isChild ? child(request) : parent(request)), options);
  const borrowed = borrowPi();
  const scratch = createScratch(model.url, {
    ...options,
    settings: { ...options.settings, weft },
    home: borrowed.home,
  });
  if (!child) writeFileSync(join(scratch.home, "no-host"), NO_HOST, { mode: 0o755 });
  onTestFinished(async () => {
    const isKept = await borrowed.giveBack();
    killAll(scratch);
    model.close();
    if (isKept) scratch.empty();
    else scratch.remove();
  });
  const withExtensions = ({ also = [], ...rest }) => ({
    extensions: [WEFT, fixture("session-commands.ts"), ...also],
    ...rest,
  });
  return {
    ...scratch,
    model,
    /** Starts Pi in RPC mode. `also` lists further extensions. */
    start({ onDialog, ...more } = {}) {
      const launch = () => startPi(scratch, withExtensions({ onDialog, ...more }));
      return Object.keys(more).length > 0 ? launch() : borrowed.start(scratch, onDialog, launch);
    },
    terminal: (more = {}) => startTerminal(scratch, withExtensions(more)),
    print: (args, more = {}) => runPi(scratch, args, withExtensions(more)),
  };
}

/** A terminal that is ready for a prompt. */
export async function open(world, options) {
  const terminal = world.terminal(options);
  await terminal.shows("% left");
  return terminal;
}
