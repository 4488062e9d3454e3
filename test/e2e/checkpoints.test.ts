import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { COMMIT, contentsOf } from "../support/repository.ts";
import { bash, call, complete, gate, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const write = (path, content) => call("write", { path, content });
const LINES = "1\n2\n3\n4\n5\n6\n";
const createProject = (replies, { files, ...options } = {}) =>
  createWorld({
    git: true,
    files: { "a.txt": LINES, ...files },
    parent: steps(...replies, complete(), say("bye")),
    ...options,
  });
const authors = async (pi) =>
  (await pi.json("/weft", "checkpoints")).checkpoints.map(({ by, files }) => `${by} ${files}`);
const storesOf = (world) => join(world.agentDir, "weft/stores");

async function afterGoal(world, goal = "go", options = {}) {
  const pi = world.start(options);
  await pi.run(`/goal ${goal}`);
  return pi;
}

test("checkpoints tell the goal's changes from the user's, and neither diff nor undo touches the user's", async () => {
  const userEdits = async () => {
    await pi.event("checkpoint.taken", ({ number }) => number === 1);
    world.write({ "a.txt": world.read("a.txt").replace("6", "six"), "mine.txt": "mine" });
    return write("b.txt", "b\n");
  };
  const world = await createProject([bash("sed -i s/1/one/ a.txt"), userEdits, bash("true")]);
  const before = contentsOf(join(world.cwd, ".git"));
  const pi = world.start({ onDialog: () => ({ confirmed: true }) });
  await pi.run("/goal --verify true go");
  expect(await authors(pi)).toEqual(["start 0", "goal 1", "user 2", "goal 1"]);
  expect(await pi.command("/weft checkpoints")).toMatch(/2 +[\d:]+ +user +2 files +\+2 -1\n +3 .*check passed/);
  expect((await pi.json("/weft", "diff")).files).toEqual([
    { path: "a.txt", status: "modified", added: 1, removed: 1 },
    { path: "b.txt", status: "added", added: 1, removed: 0 },
  ]);
  expect(await pi.command("/weft diff 1 2")).toContain("+six");

  expect(await pi.command("/weft undo")).toMatch(/Took 1 file back to checkpoint 2: b.txt/);
  expect(pi.dialogs().at(-1).message).toContain("delete  b.txt");
  await pi.prompt("/weft undo --yes start");
  expect([world.read("a.txt"), world.read("mine.txt"), world.exists("b.txt")]).toEqual([
    LINES.replace("6", "six"),
    "mine",
    false,
  ]);
  await pi.run("What now?");
  expect(world.model.requests.at(-1).text).toMatch(/taken changes back.*b.txt.*a.txt/s);
  await pi.prompt("/weft undo --yes passing");
  expect(["a.txt", "b.txt"].map(world.read)).toEqual(["one\n2\n3\n4\n5\nsix\n", "b\n"]);
  expect(contentsOf(join(world.cwd, ".git"))).toEqual(before);
  expect(statSync(join(storesOf(world), pi.events("checkpoint.taken")[0].store)).mode & 0o077).toBe(0);
});

test.each([true, false])(
  "the printed patch and the undo are exact, for every kind of change (Git: %s)",
  async (git) => {
    const changes =
      "printf '\\0\\377' > data.bin; printf 'caf\\351\\r\\n' > 'é 語.txt'; chmod +x run.sh; rm a.txt; mkdir a.txt; echo in > a.txt/f; rm -r dir; echo file > dir; ln -s run.sh link";
    const world = await createProject([bash(changes)], { git, files: { "run.sh": "true\r\n", "dir/f": "f" } });
    const before = contentsOf(world.cwd);
    await world.print(["-p", "/goal go"]);
    const after = contentsOf(world.cwd);
    if (git) world.git("gc", "-q", "--prune=now");
    const { stdout: patch } = await world.print(["-c", "-p", "/weft diff"], { encoding: "latin1" });
    expect(await world.print(["-c", "-p", "/weft undo start"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("--yes"),
    });
    expect(await world.print(["-c", "-p", "/weft undo --yes start"])).toMatchObject({ status: 0 });
    expect(contentsOf(world.cwd)).toEqual(before);
    execFileSync("git", ["apply", "--whitespace=nowarn"], {
      cwd: world.cwd,
      env: world.env,
      input: Buffer.from(patch, "latin1"),
    });
    expect(contentsOf(world.cwd)).toEqual(after);
  },
);

test("what is never recorded is named, and never changed by an undo", async () => {
  const unrecorded = [
    ".env",
    "id_rsa",
    "node_modules/x/i.js",
    "env/pyvenv.cfg",
    "env/lib.py",
    "build/old",
    "nested/file",
  ];
  const world = await createProject(
    [
      bash(
        `for f in ${unrecorded.join(" ")} tracked.env; do echo goal > $f; done; head -c 11000000 /dev/zero > big; rm .gitignore`,
      ),
    ],
    { files: { ".gitignore": "build/\n", "tracked.env": "tracked" } },
  );
  world.write(Object.fromEntries(unrecorded.map((path) => [path, "secret"])));
  world.git("init", "-q", "nested");
  const pi = await afterGoal(world);
  expect((await pi.json("/weft", "diff")).files.map(({ path }) => path)).toEqual([".gitignore", "tracked.env"]);
  expect(await pi.command("/weft diff")).toMatch(/Not recorded.*\.env.*big/);
  expect(await pi.command("/weft undo --yes start")).toMatch(/Left alone.*\.env.*big/);
  expect([...unrecorded, "tracked.env"].map(world.read)).toEqual([...unrecorded.map(() => "goal\n"), "tracked"]);
  expect(world.exists("big")).toBe(true);
});

test("a file that the goal only brings into the record is not the goal's to take back", async () => {
  const own = { ".env": "secret", "build/keep": "kept", "vendor/lib.js": "code" };
  const world = await createProject(
    [bash("rm -rf vendor/.git; git add -A; git add -f build/keep; mv out dist"), write("@types/a.d.ts", "")],
    { files: { ".gitignore": "build/\nout/\n" } },
  );
  world.write({ ...own, "out/only-copy": "built" });
  world.git("init", "-q", "vendor");
  const pi = await afterGoal(world);
  expect((await pi.json("/weft", "undo --yes start")).files).toEqual(["@types/a.d.ts"]);
  expect([...Object.keys(own), "dist/only-copy"].map(world.read)).toEqual([...Object.values(own), "built"]);
});

test("a diff says where it cannot leave out the user's edits", async () => {
  const world = await createProject([bash("sed -i s/1/one/ a.txt b.txt")], { files: { "b.txt": LINES } });
  const pi = await afterGoal(world);
  await authors(pi);
  world.write({ "a.txt": world.read("a.txt").replace("2", "two"), "b.txt": world.read("b.txt").replace("6", "six") });
  expect(await pi.command("/weft undo --yes")).toMatch(/clash.*a.txt\./);
  const diff = await pi.command("/weft diff");
  expect([diff, diff.includes("+six")]).toEqual([expect.stringMatching(/your own edits too.*: a.txt$/), false]);
});

test("/tree into an earlier goal offers its files, and keeps its changes the goal's", async () => {
  const world = await createProject([write("a.txt", "first"), complete(), say("bye"), write("b.txt", "b")]);
  const pi = await afterGoal(world, "one", { onDialog: () => ({ confirmed: true }) });
  await authors(pi);
  world.write({ "mine.txt": "mine" });
  await pi.run("/goal two");
  const result = world
    .read(await pi.sessionFile())
    .split("\n")
    .find((line) => line.includes('"role":"toolResult"'));
  await pi.prompt(`/do-tree ${JSON.parse(result).id}`);
  expect([world.read("a.txt"), world.exists("b.txt"), world.exists("mine.txt")]).toEqual(["first", false, true]);
  expect((await pi.json("/weft", "diff")).files.map(({ path }) => path)).toEqual(["a.txt"]);
});

test("a writer's, a hook's and a check's changes are the goal's, and a save during a command is restorable", async () => {
  const saves = "touch ~/began; until [ -e saved.txt ]; do sleep 0.05; done";
  const world = await createProject([spawn({ agent: "worker", name: "w", task: "a", wait: true }), bash(saves)], {
    files: { ".pi/weft-hooks.json": { hooks: { tool_result: [{ matcher: "write", command: "touch formatted" }] } } },
    child: steps(write("w.txt", "w\n"), say("done")),
  });
  const pi = world.start({ args: ["--approve"], onDialog: () => ({ confirmed: true }) });
  const running = pi.run("/goal --verify 'touch checked' go");
  await expect.poll(() => world.exists("../began")).toBe(true);
  world.write({ "saved.txt": "by the user" });
  await running;
  expect((await pi.json("/subagents", "diff w")).files.map(({ path }) => path)).toEqual(["formatted", "w.txt"]);
  const { files, removedIn } = await pi.json("/weft", "undo --yes start");
  expect(files).toEqual(["checked", "formatted", "saved.txt", "w.txt"]);
  await pi.prompt(`/weft undo --yes ${removedIn}`);
  expect(world.read("saved.txt")).toBe("by the user");
});

describe("an undo is refused, and changes nothing,", () => {
  test("while the goal is active, on a clash, across a switch of branch, and for a checkpoint that is not there", async () => {
    const reply = gate();
    const world = await createProject([bash(`sed -i s/1/one/ a.txt; ${COMMIT}`), reply.reply(complete())]);
    const pi = world.start();
    const undo = async (target = "") => (await pi.json("/weft", `undo --yes ${target}`)).code;
    expect(await undo()).toBe("no_checkpoints");
    await pi.prompt("/goal go");
    await pi.event("checkpoint.taken", ({ number }) => number === 1);
    expect(await undo()).toBe("goal_active");
    reply.open();
    await pi.settled();
    expect([await undo("7"), await undo("passing"), (await pi.json("/weft", "diff 0 x")).code]).toEqual(
      Array(3).fill("unknown_checkpoint"),
    );
    world.git("checkout", "-qb", "other");
    expect(await undo()).toBe("branch_switched");
    world.git("checkout", "-q", "main");
    world.write({ "a.txt": LINES.replace("1", "uno") });
    expect([await undo("start"), world.read("a.txt")]).toEqual(["conflict", LINES.replace("1", "uno")]);
    world.write({ "a.txt": LINES.replace("1", "one") });
    expect([await undo("start"), world.read("a.txt"), world.git("log", "--format=%s")]).toEqual([
      "ok",
      LINES,
      "child\nStart\n",
    ]);
  });

  test("when the store was deleted, which does not stop the goal", async () => {
    const world = await createProject([
      write("b.txt", "b"),
      bash("rm -r ~/.pi/agent/weft/stores"),
      write("c.txt", "c"),
    ]);
    const pi = await afterGoal(world);
    expect((await pi.state()).goal.status).toBe("complete");
    expect([(await pi.json("/weft", "undo --yes start")).code, world.exists("b.txt")]).toEqual(["store_gone", true]);
  });
});

describe("without a record, a goal runs and its reviewer gets Git's diff", () => {
  const reviewed = (options) =>
    createProject([write("b.txt", "fresh\n")], { child: () => say("VERDICT: APPROVE"), ...options });

  test("if checkpoints are off", async () => {
    const world = await reviewed({ weft: { goal: { checkpoints: false } } });
    const pi = await afterGoal(world, "--review go");
    expect(world.model.childRequests()[0].text).toContain("+fresh");
    expect([world.exists(storesOf(world)), await pi.command("/weft diff")]).toEqual([
      false,
      expect.stringContaining("goal.checkpoints"),
    ]);
  });

  test("if the store cannot be written, which the user is told once", async () => {
    const world = await reviewed({ agentFiles: { "weft/stores": "a file in the way" } });
    const pi = await afterGoal(world, "--review go");
    expect(world.model.childRequests()[0].text).toContain("+fresh");
    expect(pi.notices().filter((notice) => notice.includes("checkpoint failed"))).toHaveLength(1);
    expect((await pi.state()).goal.status).toBe("complete");
  });
});

test("the home folder is not recorded, and a repository there is from the working folder down", async () => {
  const world = await createProject([write("b.txt", "b")], { git: false });
  const atHome = await afterGoal(world, "go", { cwd: world.home });
  expect(atHome.notices().filter((notice) => notice.includes("home folder"))).toHaveLength(1);
  world.git("init", "-q", world.home);
  const pi = await afterGoal(world);
  expect((await pi.json("/weft", "diff")).files.map(({ path }) => path)).toEqual(["b.txt"]);
});

test("/tree and /fork offer the files as they were there", async () => {
  const world = await createProject([write("a.txt", "first"), write("a.txt", "second"), write("b.txt", "b")]);
  let confirmed = false;
  const pi = await afterGoal(world, "go", { onDialog: () => ({ confirmed }) });
  const entries = world
    .read(await pi.sessionFile())
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const [first, second] = entries.filter(({ message }) => message?.role === "toolResult");
  expect(await authors(pi)).toHaveLength(4);
  world.write({ "mine.txt": "mine" });
  await pi.prompt(`/do-tree ${second.id}`);
  expect([pi.dialogs().at(-1).message, world.exists("b.txt")]).toEqual([
    expect.stringContaining("delete  b.txt"),
    true,
  ]);
  expect(await authors(pi)).toEqual(["start 0", "goal 1", "goal 1", "goal 1", "user 1"]);
  await pi.prompt(`/do-tree ${entries.at(-1).id}`);
  confirmed = true;
  await pi.prompt(`/do-tree ${first.id}`);
  expect([world.read("a.txt"), world.exists("b.txt"), world.read("mine.txt")]).toEqual(["first", false, "mine"]);
  await pi.prompt(`/do-tree ${entries.at(-1).id}`);
  expect(["a.txt", "b.txt", "mine.txt"].map(world.read)).toEqual(["second", "b", "mine"]);
  await pi.send("fork", { entryId: entries.find(({ message }) => message?.role === "user").id });
  expect([world.read("a.txt"), world.exists("b.txt"), world.read("mine.txt")]).toEqual([LINES, false, "mine"]);
});

test("a fork that keeps the files knows which changes are the goal's", async () => {
  const world = await createProject([write("a.txt", "first"), write("b.txt", "b")]);
  const pi = await afterGoal(world, "go", { onDialog: () => ({ confirmed: false }) });
  const [{ entryId }] = (await pi.send("get_fork_messages")).messages;
  await pi.send("fork", { entryId });
  expect((await pi.json("/weft", "undo --yes start")).files).toEqual(["a.txt", "b.txt"]);
});

test("doctor gives the size of the stores, and prune frees those that no open session needs", async () => {
  const world = await createProject([write("b.txt", "b")]);
  const first = await afterGoal(world);
  const store = join(storesOf(world), first.events("checkpoint.taken")[0].store);
  const pi = world.start({ onDialog: () => ({ confirmed: true }) });
  expect(await pi.command("/weft doctor")).toMatch(/stores\/project-\w+: [\d.]+KB/);
  await pi.prompt("/weft prune 0");
  expect(world.exists(store)).toBe(true);
  await first.quit();
  await pi.prompt("/weft prune 0");
  expect(world.exists(store)).toBe(false);
});
