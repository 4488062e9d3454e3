import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./scratch.ts";

/** Installs packages apart from the project's own dependencies, and returns their `node_modules`. */
export function installApart(...packages) {
  const prefix = join(ROOT, ".cache", packages.join("+").replace(/[@/]/g, "_"));
  const folder = join(prefix, "node_modules");
  if (!existsSync(join(folder, ".package-lock.json"))) {
    execFileSync("npm", ["install", "--prefix", prefix, "--legacy-peer-deps", "--ignore-scripts", ...packages], {
      stdio: "pipe",
    });
  }
  return folder;
}
