import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { getPackageDir } from "@earendil-works/pi-coding-agent";

/** The Pi that is running now, as a command and its first arguments, without a shell or a look at PATH. */
export function piCommand(): string[] {
  const override = process.env.PI_BIN;
  if (override) return /\.[cm]?js$/.test(override) ? [process.execPath, override] : [override];
  const manifest = JSON.parse(readFileSync(join(getPackageDir(), "package.json"), "utf8")) as { bin?: { pi?: string } };
  const cli = join(getPackageDir(), manifest.bin?.pi ?? "");
  // A compiled Pi has no script: it is the executable.
  return manifest.bin?.pi && existsSync(cli) ? [process.execPath, cli] : [process.execPath];
}
