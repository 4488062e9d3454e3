import { join } from "node:path";
import type { State } from "../../machines/state.ts";
import { gitPath, isListed, statsAt } from "../files/paths.ts";
import type { Recorder } from "../files/recorder.ts";
import { select } from "../os/batches.ts";
import { repositoriesAmong, wasWorkedIn } from "./nested-repositories.ts";
import { namedScripts } from "./pins.ts";

/** Where there has been work since the first checkpoint that none holds: nested repositories, the check's ignored scripts, an ignored working folder. */
export async function unwatchedWork(cwd: string, { checkpoints, goal }: State, recorder: Recorder): Promise<string[]> {
  const since = checkpoints[0]?.at;
  if (since === undefined) return [];
  const ignored = await recorder.ignoredFolder();
  if (ignored) return [ignored];
  const { root } = recorder;
  const { skip = new Set() } = await recorder.exclusions();
  const scripts = namedScripts(cwd, goal?.options.verify ?? "").map((path) => gitPath(root, path));
  return [
    ...(await select(repositoriesAmong(recorder, await recorder.unrecorded()), (path) =>
      wasWorkedIn(join(root, path), since),
    )),
    ...(await select(
      scripts,
      async (path) => isListed(skip, path) && ((await statsAt(root, path))?.ctimeMs ?? 0) > since,
    )),
  ];
}
