import { execFileSync } from "node:child_process";
import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./scratch.ts";

/** Installs packages apart from the project's own dependencies, and returns their `node_modules`. */
export function installApart(...packages) {
  const prefix = join(ROOT, ".cache", packages.join("+").replace(/[@/]/g, "_"));
  const folder = join(prefix, "node_modules");
  if (existsSync(join(folder, ".package-lock.json"))) return folder;
  // Test files run side by side, so each installs in a folder of its own and the first to finish wins.
  const own = `${prefix}.${process.pid}`;
  execFileSync("npm", ["install", "--prefix", own, "--legacy-peer-deps", "--ignore-scripts", ...packages], {
    stdio: "pipe",
  });
  if (existsSync(prefix)) rmSync(own, { recursive: true });
  else renameSync(own, prefix);
  return folder;
}

export const piAt = (version) =>
  join(
    installApart(`@earendil-works/pi-coding-agent@${version}`),
    "@earendil-works/pi-coding-agent/dist/bundle/cli.js",
  );
