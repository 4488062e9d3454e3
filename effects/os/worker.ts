import { once } from "node:events";
import { Worker } from "node:worker_threads";

/**
 * Runs the body of a function of `fs`, `path` and `data` in a thread of its own, and gives what it returns.
 * Node's synchronous calls for whole folders are several times as fast as the others, and would freeze Pi here.
 */
export async function inWorker<Result>(body: string, data: unknown, signal?: AbortSignal): Promise<Result> {
  const source = `const { parentPort, workerData } = require("node:worker_threads");
parentPort.postMessage(((fs, path, data) => { ${body} })(require("node:fs"), require("node:path"), workerData));`;
  const worker = new Worker(source, { eval: true, workerData: data, execArgv: [] });
  try {
    return (await once(worker, "message", { signal }))[0] as Result;
  } finally {
    await worker.terminate();
  }
}
