import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { COMMIT, obedient, SOLO } from "../support/repository.ts";
import { bash, call, complete, gate, hang, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const createRepository = (options) =>
  createWorld({
    git: true,
    files: { "a.txt": "one\n" },
    agentFiles: SOLO,
    child: obedient,
    ...options,
  });
const pathOf = (pi) => pi.events("worktree.created").at(-1).path;

test("a worktree starts from the checkout as it is, and a merge applies every kind of change and touches nothing else", async () => {
  const world = await createRepository({
    weft: { threads: { worktreeSetup: "echo built > ignored.log" } },
    files: {
      "a.txt": "one\n",
      "gone.txt": "x",
      "old name.txt": "same",
      "run.sh": "true",
      "staged.txt": "v1",
      ".gitignore": "*.log\n",
    },
  });
  world.write({ "a.txt": "stashed" });
  world.git("stash");
  world.write({ "staged.txt": "v2" });
  world.git("add", "staged.txt");
  world.write({ "a.txt": "uncommitted\n", "untracked.txt": "loose" });
  const untouched = () =>
    ["ls-files --stage", "stash list", "for-each-ref"].map((command) => world.git(...command.split(" ")));
  const before = untouched();
  const pi = world.start();
  await pi.run(
    `/subagents spawn solo cat a.txt untracked.txt ignored.log; echo child >> a.txt; git rm -q gone.txt; git mv "old name.txt" "nouveau é 語.txt"; ${COMMIT}; chmod +x run.sh; printf '\\0\\1\\2' > data.bin`,
  );
  const { report } = await pi.event("thread.completed");
  expect(report).toMatchObject({
    text: "uncommitted\nloosebuilt",
    files: ["a.txt", "data.bin", "gone.txt", "nouveau é 語.txt", "old name.txt", "run.sh"],
  });
  expect(pathOf(pi).startsWith(world.cwd)).toBe(false);
  expect(world.read("a.txt")).toBe("uncommitted\n");
  expect(await pi.command("/subagents merge solo")).toMatch(/Merged 6 files/);
  expect(["a.txt", "nouveau é 語.txt", "data.bin", "untracked.txt"].map(world.read)).toEqual([
    "uncommitted\nchild\n",
    "same",
    "\0\x01\x02",
    "loose",
  ]);
  expect(["gone.txt", "old name.txt", "ignored.log"].filter(world.exists)).toEqual([]);
  expect(statSync(join(world.cwd, "run.sh")).mode & 0o100).toBe(0o100);
  expect(untouched()).toEqual(before);
  world.write({ "a.txt": "the user moved on\n" });
  expect(await pi.command("/subagents merge solo")).toMatch(/Nothing to merge/);
  await pi.run("/subagents resume solo echo more > later.txt");
  expect(await pi.command("/subagents merge solo")).toMatch(/Merged 1 file from solo: later.txt/);
  expect(await pi.command("/weft log")).toMatch(/solo got a worktree.*solo merged, 6 files/s);
});

test("writers in worktrees run at the same time, from a subfolder too", async () => {
  const meet = (own, other) => `touch ~/${own}; until [ -e ~/${other} ]; do sleep 0.05; done; echo ${own} > ${own}.txt`;
  const tasks = [
    { name: "a", task: meet("a", "b") },
    { name: "b", task: meet("b", "a"), cwd: "sub dir" },
  ];
  const merges = { calls: ["a", "b"].map((threadId) => ({ name: "subagent", args: { action: "merge", threadId } })) };
  const world = await createRepository({
    files: { "sub dir/x": "" },
    parent: steps(
      spawn({ agent: "worker", isolation: "worktree", tasks, wait: true }),
      complete(),
      merges,
      complete(),
      say("bye"),
    ),
  });
  const pi = world.start();
  await pi.run("/goal go");
  expect(pi.toolResults("goal_update").map(({ text }) => text)).toEqual([
    expect.stringMatching(/unmerged work: a, b/),
    expect.stringMatching(/is complete/),
  ]);
  expect(["a.txt", "sub dir/b.txt"].map(world.read)).toEqual(["a\n", "b\n"]);
});

test("a conflict changes nothing, and the child resolves it on the new base", async () => {
  const world = await createRepository();
  const pi = world.start();
  await pi.run("/subagents spawn solo echo child > a.txt; echo new > b.txt");
  world.write({ "a.txt": "user\n" });
  expect(await pi.json("/subagents", "merge solo")).toMatchObject({
    code: "conflict",
    message: expect.stringContaining("a.txt"),
  });
  expect([world.read("a.txt"), world.exists("b.txt")]).toEqual(["user\n", false]);
  await pi.run("/subagents resume solo cat a.txt");
  expect(world.model.childRequests().at(-1).text).toMatch(/Resolve the conflicts in: a.txt.*<<<<<<<.*child.*user/s);
  expect(await pi.command("/subagents merge solo")).toMatch(/markers remain in: a.txt/);
  await pi.run("/subagents resume solo echo both > a.txt");
  expect(await pi.command("/subagents merge solo")).toMatch(/Merged 2 files/);
  expect(world.read("a.txt")).toBe("both\n");
});

test("a merge never overwrites an ignored file", async () => {
  const world = await createRepository({ files: { ".gitignore": ".env\n", ".env": "mine" } });
  const pi = world.start();
  await pi.run("/subagents spawn solo rm .gitignore; echo theirs > .env");
  expect(await pi.command("/subagents merge solo")).toMatch(/Left alone.*: .env/);
  expect(world.read(".env")).toBe("mine");
});

test("a merge waits for the writer in the checkout", async () => {
  const reply = gate();
  const world = await createRepository({
    child: (request) => (request.first === "slow" ? reply.reply(say("done"))() : obedient(request)),
  });
  const pi = world.start();
  await pi.run("/subagents spawn solo echo x > b.txt");
  await pi.prompt("/subagents spawn worker slow");
  const merging = pi.prompt("/subagents merge solo");
  await world.model.request(({ first }) => first === "slow");
  reply.open();
  await merging;
  expect(
    pi
      .events()
      .map(({ type }) => type)
      .filter((type) => /completed|merge_started|merged/.test(type))
      .slice(-3),
  ).toEqual(["thread.completed", "worktree.merge_started", "worktree.merged"]);
});

test("a chain shares one worktree, and a child cannot edit the checkout by its path", async () => {
  const world = await createRepository({
    parent: steps(
      spawn({
        chain: [
          { agent: "solo", task: "write" },
          { agent: "reviewer", task: "read" },
        ],
        wait: true,
      }),
      say("ok"),
    ),
    child: (request) =>
      request.first === "write"
        ? steps(
            call("write", { path: join(world.cwd, "a.txt"), content: "stray" }),
            call("write", { path: "a.txt", content: "step one" }),
            say("done"),
          )(request)
        : steps(call("read", { path: "a.txt" }), ({ last }) => say(`saw ${last}`))(request),
  });
  const pi = world.start();
  await pi.run("go");
  expect(pi.toolResults("subagent")[0].text).toContain("saw step one");
  expect(pi.events("worktree.created")).toHaveLength(1);
  expect(world.read("a.txt")).toBe("one\n");
});

test("a clone gets its own worktree, and one deleted by hand comes back with its work", async () => {
  const world = await createRepository();
  const pi = world.start();
  await pi.run("/subagents spawn solo echo shared > b.txt");
  const source = pathOf(pi);
  await pi.send("clone");
  await pi.run("/subagents resume solo echo clone >> b.txt");
  expect([source, pathOf(pi)].map((path) => world.read(join(path, "b.txt")))).toEqual(["shared\n", "shared\nclone\n"]);
  rmSync(pathOf(pi), { recursive: true });
  await pi.run("/subagents resume solo echo again >> b.txt");
  rmSync(pathOf(pi), { recursive: true });
  await pi.prompt("/subagents merge solo");
  expect(world.read("b.txt")).toBe("shared\nclone\nagain\n");
});

test("work in a worktree survives a reload and a crash, and prune takes it only once it is merged", async () => {
  const world = await createRepository({ child: steps(bash("echo saved > b.txt"), hang) });
  const first = world.start();
  await first.prompt("/subagents spawn solo go");
  await first.prompt("/do-reload");
  await world.model.request(({ step }) => step === 1);
  await first.kill();
  const pi = world.start({ args: ["-c"], onDialog: () => ({ confirmed: true }) });
  await pi.prompt("/subagents close solo");
  expect(await pi.command("/weft prune 0")).toContain(`hold unmerged work:\n  ${pathOf(first)}`);
  await pi.prompt("/subagents merge solo");
  expect(world.read("b.txt")).toBe("saved\n");
  await pi.prompt("/weft prune 0");
  expect(world.exists(pathOf(first))).toBe(false);
  expect(world.git("worktree", "list")).not.toContain(pathOf(first));
});

test("a repository without a commit is refused, and a failing setup fails the thread with its output", async () => {
  const world = await createRepository({ git: false, weft: { threads: { worktreeSetup: "echo no network; exit 1" } } });
  world.git("init", "-q");
  const pi = world.start();
  expect(await pi.command("/subagents spawn solo go")).toMatch(/has no commit yet/);
  world.git("commit", "-q", "--allow-empty", "-m", "Start");
  await pi.prompt("/subagents spawn solo go");
  expect((await pi.event("thread.failed")).report.cause).toMatch(/worktreeSetup exited with status 1. no network/);
});

test("work in a nested repository is neither merged by half nor pruned", async () => {
  const world = await createRepository();
  const pi = world.start({ onDialog: () => ({ confirmed: true }) });
  await pi.run(
    `/subagents spawn solo echo x > b.txt; mkdir app; cd app; git init -q; echo x > f; git add f; ${COMMIT}`,
  );
  expect(await pi.json("/subagents", "merge solo")).toMatchObject({
    code: "nested_repository",
    message: expect.stringContaining("app in"),
  });
  await pi.prompt("/weft prune 0");
  expect([world.exists("b.txt"), world.exists(join(pathOf(pi), "app/f"))]).toEqual([false, true]);
});

test("what the setup makes is not the child's work, ignored instructions still apply, and a collection loses no base", async () => {
  const world = await createRepository({
    weft: { threads: { worktreeSetup: "ln -s /elsewhere deps" } },
    files: { ".gitignore": "deps/\nAGENTS.md\n", "AGENTS.md": "An ignored rule.", "deps/lib": "" },
  });
  const pi = world.start();
  await pi.run("/subagents spawn solo echo x > b.txt");
  expect(world.model.childRequests()[0].system).toContain("An ignored rule.");
  expect(await pi.command("/subagents merge solo")).toMatch(/Merged 1 file from solo: b.txt/);
  world.git("gc", "--quiet", "--prune=now");
  await pi.run("/subagents resume solo echo y > c.txt");
  expect(await pi.command("/subagents merge solo")).toMatch(/Merged 1 file from solo: c.txt/);
});

test.each([
  [
    "replaces a folder that holds an ignored file",
    "mv conf conf2; ln -s conf2 conf",
    /overwrite ignored files: conf\/secret.log/,
  ],
  [
    "makes a folder of an ignored file",
    "rm .gitignore; mkdir top.log; touch top.log/x",
    /overwrite ignored files: top.log/,
  ],
  ["untracks a file", "echo a.txt >> .gitignore; git rm -q --cached a.txt", /Merged 1 file from solo: .gitignore/],
  ["switches to another commit", "git checkout -q --detach main; touch b.txt", /Merged 1 file from solo: b.txt/],
  ["amends the commit that it began on", `touch b.txt; git add b.txt; ${COMMIT} --amend`, /does not descend/],
  [
    "stashes their work",
    "git -c user.name=C -c user.email=c@c stash -qu; touch b.txt",
    /Merged 1 file from solo: b.txt/,
  ],
  ["throws their work away from a script", "sh ~/tidy.sh; touch b.txt", /Merged 1 file from solo: b.txt/],
  [
    "commits their work and takes the commit back",
    `git add -A; ${COMMIT}; git reset -q --hard HEAD~1; touch b.txt`,
    /Merged 1 file from solo: b.txt/,
  ],
  [
    "commits their work and reverts it",
    `git add -A; ${COMMIT}; git -c user.name=C -c user.email=c@c revert --no-edit HEAD; touch b.txt`,
    /Merged 1 file from solo: b.txt/,
  ],
  [
    "writes a committed version over their work",
    "git show HEAD:a.txt > a.txt; touch b.txt",
    /Merged 1 file from solo: b.txt/,
  ],
  ["throws their work away", "git reset -q --hard; git clean -qfd; touch b.txt", /Merged 1 file from solo: b.txt/],
])("the user's files survive a child that %s", async (_name, command, answer) => {
  const world = await createRepository({ files: { "a.txt": "one", "conf/app": "", ".gitignore": "*.log\n" } });
  const own = { "a.txt": "uncommitted", "loose.txt": "untracked", "conf/secret.log": "ignored", "top.log": "ignored" };
  world.write({ ...own, "../tidy.sh": "git reset -q --hard; git clean -qfd" });
  const pi = world.start();
  await pi.run(`/subagents spawn solo ${command}`);
  expect(await pi.command("/subagents merge solo")).toMatch(answer);
  expect(Object.keys(own).map(world.read)).toEqual(Object.values(own));
});

test("a setup file that the child changes is its work, and the others do not block a rebase", async () => {
  const world = await createRepository({
    weft: { threads: { worktreeSetup: "[ -e lock ] || echo made > lock; echo made > other" } },
  });
  const pi = world.start();
  await pi.run("/subagents spawn solo echo child >> lock; echo child > a.txt");
  world.write({ "a.txt": "user\n", other: "the user's" });
  expect(await pi.command("/subagents merge solo")).toMatch(/Conflicts in: a.txt\./);
  await pi.run("/subagents resume solo echo both > a.txt; git checkout -q other");
  expect(await pi.command("/subagents merge solo")).toMatch(/Merged 2 files from solo: a.txt, lock/);
  expect(["lock", "other"].map(world.read)).toEqual(["made\nchild\n", "the user's"]);
});

test("a headless merge stays while another Pi's writer has the checkout", async () => {
  const world = await createRepository();
  await world.print(["-p", "/subagents spawn solo echo x > b.txt"]);
  await world.start({ args: ["--no-session"] }).prompt("/subagents spawn worker sleep 2");
  expect(await world.print(["-c", "-p", "/subagents merge solo"])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Merged 1 file"),
  });
});

test("in the terminal, a merge that waits lets the writer ahead of it be killed", async () => {
  const world = await createRepository();
  const terminal = world.terminal();
  await terminal.shows("% left");
  terminal.submit("/subagents spawn solo echo x > b.txt");
  await terminal.shows(/solo.*done/);
  terminal.submit("/subagents spawn worker sleep 60");
  await world.model.request(({ first }) => first === "sleep 60");
  terminal.submit("/subagents merge solo");
  await terminal.shows("waits for its turn");
  terminal.submit("/subagents interrupt worker --force");
  await terminal.shows("Merged 1 file");
});
