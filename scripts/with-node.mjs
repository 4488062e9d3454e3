// Runs a command with the project's dependencies installed, on a Node that Pi accepts.
// Plain JavaScript, because it starts on whatever Node the machine has.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const windows = process.platform === "win32";

/** @type {(command: string, args: string[], stdout?: "inherit" | 2) => number} */
function run(command, args, stdout = 2) {
  return spawnSync(command, args, { cwd: root, stdio: ["inherit", stdout, "inherit"], shell: windows }).status ?? 1;
}

/** @type {() => string} */
function nodeFolder() {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return dirname(process.execPath);
  const home = join(root, ".node");
  const folders = [join(home, "bin"), home, join(home, "node_modules", "node", "bin")];
  const installed = () => folders.find((folder) => existsSync(join(folder, windows ? "node.exe" : "node")));
  if (!installed()) run("micromamba", ["create", "-q", "-y", "-p", home, "-c", "conda-forge", "nodejs=24"]);
  if (!installed()) run("npm", ["install", "--prefix", home, "--no-save", "node@24"]);
  const folder = installed();
  if (!folder) throw new Error("Pi needs Node 22.19 or later, and neither micromamba nor npm could install it.");
  return folder;
}

/** @type {() => void} */
function installDependencies() {
  const stamp = join(root, "node_modules", ".lockfile-hash");
  const hash = createHash("sha256")
    .update(readFileSync(join(root, "package-lock.json")))
    .digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === hash) return;
  if (run("npm", ["ci", "--include=dev"]) !== 0) process.exit(1);
  writeFileSync(stamp, hash);
}

process.env.PATH = [nodeFolder(), join(root, "node_modules", ".bin"), process.env.PATH].join(delimiter);
installDependencies();
const [command = "node", ...args] = process.argv.slice(2);
process.exit(run(command, args, "inherit"));
