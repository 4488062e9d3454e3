import { execFile } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { useRealProviders } from "../support/providers.ts";
import { PI_CLI, ROOT, WEFT } from "../support/scratch.ts";
import { bash, call, complete, hang, ok, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const read = (page) => readFileSync(join(ROOT, page), "utf8");
const examples = (page, language) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);
const linesOf = (page, language) => examples(page, language).join("").trim().split("\n");

async function acceptsAll(pi, page) {
  for (const line of linesOf(page, "text")) {
    const [, command, rest] = /^(\S+) ?(?:--json )?(.*)/.exec(line);
    expect(await pi.json(command, rest), line).toMatchObject({ ok: true });
  }
}

test("every link in the docs leads somewhere", () => {
  const pages = [
    "README.md",
    ...readdirSync(join(ROOT, "docs")).flatMap((name) => (name.endsWith(".md") ? [`docs/${name}`] : [])),
  ];
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!http)([^)#]+)(?:#([^)]+))?\)/g)].filter(([, file, anchor]) => {
      const target = join(dirname(page), file);
      return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
    }),
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

test.each(["README.md", "docs/goals.md", "docs/threads.md", "docs/rpc.md"])(
  "the commands in %s are accepted",
  async (page) => {
    const world = await createWorld({ parent: hang, child: () => say("done", { streamMs: 200 }) });
    await acceptsAll(world.start(), page);
  },
);

test("the tool calls, the role, the guidance, the hooks and the settings in the docs work", async () => {
  const calls = ["threads", "worktrees"]
    .flatMap((page) => examples(`docs/${page}.md`, "json"))
    .map((code) => spawn({ ...JSON.parse(code), wait: true }));
  const { weft } = JSON.parse(examples("docs/settings.md", "json")[0]);
  const world = await createWorld({
    child: ok,
    git: true,
    weft: { ...weft, threads: { ...weft.threads, allowedModels: ["scripted/*", ...weft.threads.allowedModels] } },
    agentFiles: { "agents/migrator.md": examples("docs/roles.md", "markdown")[0] },
    files: {
      ".pi/weft-hooks.json": examples("docs/hooks.md", "json")[0],
      "AGENTS.local.md": examples("docs/everyday.md", "text")[0],
      "../notes/style.md": "The imported style.",
      "package.json": { scripts: { lint: "touch linted" } },
      "package-lock.json": { lockfileVersion: 3, packages: { "": {} } },
    },
    parent: steps(
      ...calls,
      spawn({ agent: "migrator", task: "go", wait: true }),
      bash("git push"),
      call("write", { path: "a", content: "" }),
      complete(),
      say("bye"),
    ),
  });
  const pi = world.start({
    args: ["--approve"],
    env: { npm_config_audit: "false", npm_config_update_notifier: "false" },
  });
  await pi.run("/goal go");
  expect((await pi.state()).threads.map(({ status }) => status)).toEqual(Array(7).fill("done"));
  expect(await pi.command("/weft doctor")).not.toContain("✗");
  await pi.quit();
  expect(world.model.requests[0].system).toMatch(/British English.\nThe imported style/);
  expect(pi.toolResults("bash")[0].text).toContain("Ask before pushing.");
  expect([world.exists("linted"), JSON.parse(world.read("last-goal.json")).status]).toEqual([true, "complete"]);
});

test("the shell examples for scripts and the RPC client run", async () => {
  const world = await createWorld({
    child: ok,
    files: {
      "package.json": { scripts: { test: "true" } },
      "../bin/pi": `#!/bin/sh\nexec node "${PI_CLI}" -e "${WEFT}" "$@"\n`,
    },
    parent: steps(spawn({ task: "look", name: "scout", wait: true }), complete("Checked."), say("Finished.")),
  });
  chmodSync(join(world.home, "bin/pi"), 0o755);
  const env = {
    ...world.env,
    PATH: `${join(world.home, "bin")}:${world.env.PATH}`,
    npm_config_update_notifier: "false",
  };
  const shell = async (code) =>
    (await promisify(execFile)("sh", ["-ec", `exec </dev/null\n${code}`], { cwd: world.cwd, env })).stdout;
  expect(await shell(examples("docs/goals.md", "sh")[0])).toMatch(/^Finished\.\n\{"goal":.*"status":"complete"/);
  const followed = await shell(examples("docs/rpc.md", "sh")[0].replace("docs/", `${ROOT}/docs/`));
  expect(followed).toMatch(/^goal.started.*thread.spawned scout.*thread.completed.*goal.completed Checked\.\n$/s);
});

test("the commands and the copies in docs/worktrees.md work", async () => {
  const world = await createWorld({
    git: true,
    files: {
      ".gitignore": ".env\n",
      ".env": "KEY=1",
      ".worktreeinclude": examples("docs/worktrees.md", "gitignore")[0],
    },
    parent: steps(spawn({ ...JSON.parse(examples("docs/worktrees.md", "json")[0]), wait: true }), say("ok")),
    child: (request) => steps(bash(`cp .env ${/Fix the (\w+)/.exec(request.first)[1]}`), say("done"))(request),
  });
  const pi = world.start();
  await pi.run("go");
  await acceptsAll(pi, "docs/worktrees.md");
  expect([world.read("parser"), world.git("show", "printer:printer")]).toEqual(["KEY=1", "KEY=1"]);
});

test("the goal in docs/scores.md starts, and the fallback in docs/providers.md is used", async () => {
  const { weft } = JSON.parse(examples("docs/providers.md", "json")[0]);
  const world = await createWorld({
    weft,
    files: { "bench.js": "console.log(200)", "package.json": { scripts: { test: "true" } } },
    parent: hang,
  });
  useRealProviders(world, world.model.url);
  const pi = world.start();
  expect(await pi.command("/weft doctor")).toContain(`falls back to ${weft.threads.fallbackModels[0]}`);
  await acceptsAll(pi, "docs/scores.md");
  expect((await pi.state()).goal.score.baseline).toBe(200);
});

test("the commands in docs/files.md are accepted", async () => {
  const world = await createWorld({
    parent: steps(...[1, 2, 3, 4, 5].map((n) => bash(`touch ${n}`)), complete(), say("bye")),
  });
  const pi = world.start({ onDialog: () => ({ confirmed: true }) });
  await pi.run("/goal go");
  for (const line of linesOf("docs/files.md", "text"))
    expect(await pi.json("/weft", line.replace("/weft ", "")), line).toMatchObject({ code: "ok" });
});
