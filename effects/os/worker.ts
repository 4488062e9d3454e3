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

/** For a worker's body: the bytes that a file or folder takes on the disk. With `ownOnly`, hard links take none. */
export const SIZE_OF = `
const sizeOf = (file, ownOnly) => {
  const stats = fs.lstatSync(file, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats && !(ownOnly && stats.nlink > 1) ? stats.blocks * 512 : 0;
  return fs.readdirSync(file).reduce((sum, name) => sum + sizeOf(path.join(file, name), ownOnly), stats.blocks * 512);
};`;
