import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, createReadStream, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { installApart, piAt } from "../support/install-apart.ts";
import { PI_CLI, ROOT } from "../support/scratch.ts";
import { bash, call, complete, ok, say, steps } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const run = promisify(execFile);

async function tarball(world) {
  const { stdout } = await run("npm", ["pack", "--json", "--pack-destination", world.home], { cwd: ROOT });
  const [{ filename, files }] = Object.values(JSON.parse(stdout));
  expect(files.map(({ path }) => path).filter((path) => /^(test|scripts|\.)/.test(path))).toEqual([]);
  return `npm:pi-weft@file:${join(world.home, filename)}`;
}

/** The working tree as a repository, served by Git's plain HTTP protocol. */
async function gitUrl(world) {
  const copy = join(world.home, "served");
  const { stdout } = await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT });
  for (const file of stdout.split("\0"))
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(copy, file));
  for (const command of ["init -q", "add -A", "commit -qm Weft", "gc -q", "update-server-info"])
    world.git("-C", copy, ...command.split(" "));
  const server = createServer(({ url }, response) => {
    const path = join(copy, ".git", url.replace(/^\/team\/pi-weft(\.git)?|\?.*/g, ""));
    if (existsSync(path)) createReadStream(path).pipe(response);
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  return `http://127.0.0.1:${server.address().port}/team/pi-weft`;
}

const delegate = ({ tools }) =>
  call(tools.includes("weft_subagent") ? "weft_subagent" : "subagent", {
    tasks: ["scout", "worker"].map((agent) => ({ agent, task: agent })),
    wait: true,
  });

test.each([
  ["npm's tarball", tarball, [], () => PI_CLI],
  ["a Git URL, for one project", gitUrl, ["-l"], () => piAt("1.9.1")],
])(
  "installed from %s, Weft runs a goal with threads on the oldest and newest Pi, alone and beside pi-subagents",
  { timeout: 240_000 },
  async (_name, publish, scope, besidePeer) => {
    const world = await createWorld({
      parent: steps(delegate, complete(), say("Finished.")),
      child: (request) =>
        request.first === "worker" ? steps(bash("echo worked >> f"), say("done"))(request) : say("done"),
    });
    // npm needs the machine's own registry settings and cache.
    const npm = {
      ...process.env,
      npm_config_userconfig: join(homedir(), ".npmrc"),
      npm_config_cache: join(homedir(), ".npm"),
    };
    const env = { ...npm, ...world.env, PI_OFFLINE: undefined };
    await run(process.execPath, [PI_CLI, "install", await publish(world), ...scope, "--approve"], {
      cwd: world.cwd,
      env,
    });
    const peer = join(installApart("pi-subagents@0.88.1"), "pi-subagents");
    for (const cli of [piAt("1.9.1"), PI_CLI]) {
      const extensions = cli === besidePeer() ? [peer] : [];
      const result = await world.print(["--approve", "-p", '/goal --verify "test -e f" go'], { cli, extensions });
      expect(result).toMatchObject({ status: 0, stdout: "Finished.\n" });
      expect(world.model.requests.at(-1).text.match(/: done\./g)).toHaveLength(2);
    }
    expect(world.read("f")).toBe("worked\n".repeat(2));
  },
);

test("the terminal comes up on the oldest Pi", { timeout: 240_000 }, async () => {
  const world = await createWorld({
    child: ok,
    settings: { radiusIntroShown: true },
    parent: steps(delegate, complete(), say("Finished.")),
  });
  const terminal = world.terminal({ cli: piAt("1.9.1"), rows: 50 });
  await terminal.shows("% left");
  terminal.submit("/goal go");
  await terminal.shows(/scout done.*Goal complete.*Finished/s);
  terminal.press("panel");
  await terminal.shows("DONE 2");
});

test("an older Pi gets a clear notice and still works", { timeout: 240_000 }, async () => {
  const world = await createWorld();
  expect(await world.print(["-p", "hi"], { cli: piAt("1.6.0") })).toMatchObject({
    status: 0,
    stdout: "ok\n",
    stderr: expect.stringContaining("Weft needs Pi 1.9.1 or later"),
  });
});

test("the lockfile names no registry", () => {
  expect(readFileSync(join(ROOT, "package-lock.json"), "utf8")).not.toContain('"resolved"');
});

test("the demo runs without a terminal: parallel workers, a question, two merges, the check and the review", async () => {
  const { stdout } = await run(process.execPath, [join(ROOT, "test/demo/main.ts")]);
  expect(stdout).toMatch(
    /model is scripted.*tests fail to begin.*docs asks.*(merged, 1 file.*){2}check passed, reviewer agreed.*\/weft diff.*\+.*item.quantity.*tests pass\.\n$/s,
  );
});
