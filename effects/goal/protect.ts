import { posix } from "node:path";
import picomatch from "picomatch";
import { Refusal } from "../../machines/decision.ts";
import { nameList } from "../../reducers/text.ts";
import { gitPath } from "../files/paths.ts";
import type { Recorder } from "../files/recorder.ts";
import { realPath } from "../os/paths.ts";

/** Tests paths from the checkout's root against a glob typed in `folder`. As in `.gitignore`, a folder stands for all in it, and a bare name for any depth. */
export function protectedBy(globs: readonly string[], folder: string): (path: string) => boolean {
  const patterns = globs.flatMap((written) => {
    const glob = written.replace(/\/+$/, "");
    // Routes have folders such as `(auth)` and `[id]`.
    const readings = [glob, glob.replace(/[()[\]]/g, "\\$&")];
    return readings
      .map((one) => (one === "." ? "**" : one.includes("/") ? one : `**/${one}`))
      .flatMap((one) => [one, `${one}/**`]);
  });
  const matches = picomatch(patterns, { dot: true });
  return (path) => matches(posix.relative(`/${folder}`, `/${path}`) || ".");
}

/** Refuses globs that cannot be watched, and returns those that match no file yet. */
export async function checkProtect(
  cwd: string,
  recorder: Recorder,
  globs: readonly string[],
): Promise<string[] | Refusal> {
  const listing = await recorder.listFiles();
  if (typeof listing === "string")
    return new Refusal("not_recorded", `--protect needs Weft's record of the files. ${listing}`);
  const unmatched: string[] = [];
  for (const glob of globs) {
    const matches = protectedBy([glob], gitPath(recorder.root, realPath(cwd)));
    if (listing.recorded.some(matches)) continue;
    const unseen = listing.unrecorded.filter((path) => matches(path) || glob.startsWith(path));
    if (unseen.length > 0) {
      const problem = `--protect ${glob} names only files that Weft does not record, and so cannot watch: ${nameList(unseen)}.`;
      return new Refusal("not_recorded", `${problem} Make them read-only instead.`);
    }
    unmatched.push(glob);
  }
  return unmatched;
}
