import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../..");
export const WEFT = join(ROOT, "index.ts");
export const PI_CLI = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");

const priced = (id, name, dollarsPerMillion, more = {}) => ({
  id,
  name,
  contextWindow: 200_000,
  cost: { input: dollarsPerMillion, output: dollarsPerMillion, cacheRead: 0, cacheWrite: 0 },
  ...more,
});

const provider = (baseUrl, models) => ({ baseUrl, api: "openai-completions", apiKey: "scripted", models });

const remove = (path) => rmSync(path, { recursive: true, force: true, maxRetries: 5 });

function writeAll(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  }
}

/** A throwaway home, Pi folder and project, with `modelUrl` as the only provider. */
export function createScratch(
  modelUrl,
  {
    files = {},
    agentFiles = {},
    settings = {},
    git = false,
    home = realpathSync(mkdtempSync(join(tmpdir(), "weft-"))),
  } = {},
) {
  const agentDir = join(home, ".pi", "agent");
  const cwd = join(home, "project");
  // Shared between scratches, so that Pi's transpile cache stays warm.
  const temp = join(tmpdir(), "weft-cache");
  for (const folder of [cwd, temp]) mkdirSync(folder, { recursive: true });
  writeAll(agentDir, {
    "models.json": {
      providers: {
        scripted: provider(modelUrl, [
          priced("main", "Scripted Model", 10, { reasoning: true, input: ["text", "image"] }),
          priced("cheap", "Scripted Cheap", 1),
          priced("dear", "Scripted Dear", 100),
          priced("free", "Scripted Free", 0),
          priced("small", "Scripted Small", 10, { contextWindow: 100_000 }),
        ]),
        spare: provider(modelUrl, [priced("backup", "Scripted Backup", 10)]),
      },
    },
    "settings.json": {
      defaultProvider: "scripted",
      defaultModel: "main",
      retry: { maxRetries: 1, baseDelayMs: 10, provider: { maxRetries: 0 } },
      ...settings,
    },
    ...agentFiles,
  });
  writeAll(cwd, files);
  const env = {
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    HOME: home,
    TMPDIR: temp,
    LANG: "C.UTF-8",
    PI_CODING_AGENT_DIR: agentDir,
    PI_OFFLINE: "1",
  };
  const scratch = {
    home,
    agentDir,
    cwd,
    env,
    write: (more) => writeAll(cwd, more),
    writeAgent: (more) => writeAll(agentDir, more),
    read: (name) => readFileSync(resolve(cwd, name), "utf8"),
    exists: (name) => existsSync(resolve(cwd, name)),
    git: (...args) =>
      execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", ...args], {
        cwd,
        env,
        encoding: "utf8",
        stdio: "pipe",
      }),
    remove: () => remove(home),
    /** The project's folder stays, since a Pi may be in it. */
    empty() {
      for (const path of [home, cwd].flatMap((folder) => readdirSync(folder).map((name) => join(folder, name))))
        if (path !== cwd) remove(path);
    },
  };
  if (git) {
    scratch.git("init", "-q", "-b", "main");
    scratch.git("add", "-A");
    scratch.git("commit", "-q", "--allow-empty", "-m", "Start");
  }
  return scratch;
}
