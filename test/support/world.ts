import { join } from "node:path";
import { onTestFinished } from "vitest";
import { killAll } from "./processes.ts";
import { runPi, startPi } from "./rpc-pi.ts";
import { createScratch, ROOT, WEFT } from "./scratch.ts";
import { say, startModel } from "./scripted-model.ts";
import { startTerminal } from "./terminal-pi.ts";

export const fixture = (name) => join(ROOT, "test/fixtures", name);

/**
 * A scripted model and a scratch project for one test, cleaned up when it ends.
 * `parent` and `child` script the two kinds of conversation; `weft` holds Weft's settings.
 */
export async function createWorld({ parent = () => say("ok"), child = () => say("ok"), weft, ...options } = {}) {
  const model = await startModel((request) => (request.isChild ? child(request) : parent(request)), options);
  const scratch = createScratch(model.url, { ...options, settings: { ...options.settings, weft } });
  onTestFinished(() => {
    killAll(scratch);
    model.close();
    scratch.remove();
  });
  const withExtensions = ({ also = [], ...rest }) => ({
    extensions: [WEFT, fixture("session-commands.ts"), ...also],
    ...rest,
  });
  return {
    ...scratch,
    model,
    /** Starts Pi in RPC mode. `also` lists further extensions. */
    start: (more = {}) => startPi(scratch, withExtensions(more)),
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
