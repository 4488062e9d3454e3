// An isolated thread has a repository of its own, whatever state the user's is in.
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { provideGitLfs } from "../support/git-lfs.ts";
import { COMMIT, contentsOf, obedient, SOLO } from "../support/repository.ts";
import { bash, call, complete, gate, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const createRepository = ({ files, ...options } = {}) =>
  createWorld({ git: true, files: { "a.txt": "one\n", ...files }, agentFiles: SOLO, child: obedient, ...options });
const pathOf = (pi) => pi.events("worktree.created").at(-1).path;
const gitFolderOf = (world) => contentsOf(join(world.cwd, ".git"));

/** Has a child run `command` in a worktree. Returns the Pi, and the child's report. */
async function afterChild(world, command, options) {
  const pi = world.start(options);
  await pi.run(`/subagents spawn solo ${command}`);
  return { pi, report: (await pi.event("thread.completed")).report, merge: () => pi.command("/subagents merge solo") };
}

describe("whatever Git commands a child runs", () => {
  test("it sees the user's work as uncommitted, pushes only its commit, and leaves their .git alone", async () => {
    const world = await createRepository();
    world.git("init", "-q", "--bare", "../remote.git");
    world.git("remote", "add", "origin", "../remote.git");
    world.git("tag", "v1");
    world.write({ "private.txt": "mine", "a.txt": "uncommitted\n" });
    const before = gitFolderOf(world);
    const commit = `touch b.txt; git add b.txt; ${COMMIT.replace("-qam", "-qm")}; git push -q origin HEAD:refs/heads/pushed`;
    const { report, merge } = await afterChild(
      world,
      `git status -s; git tag; ${commit}; git tag -d v1 >/dev/null; git gc -q --prune=now`,
    );
    expect(report.text).toBe("M a.txt\n?? private.txt\nv1");
    const pushed = (...args) => world.git("--git-dir=../remote.git", ...args, "pushed");
    expect([pushed("log", "--format=%s"), pushed("ls-tree", "--name-only")]).toEqual([
      "child\nStart\n",
      "a.txt\nb.txt\n",
    ]);
    expect(await merge()).toMatch(/Merged 1 file from solo: b.txt.*Nothing was committed/);
    expect(gitFolderOf(world)).toEqual(before);
  });

  test("work on other history is merged only as a new branch, with its commits", async () => {
    const world = await createRepository();
    world.git("branch", "release");
    world.write({ "main-only.txt": "x" });
    world.git("add", "-A");
    world.git("commit", "-qm", "Later");
    const before = [world.git("rev-parse", "release", "main"), contentsOf(world.cwd)];
    const { pi } = await afterChild(world, `git checkout -q release; echo fix > a.txt; ${COMMIT}; echo more > b.txt`);
    const merge = async (rest) => (await pi.json("/subagents", `merge solo ${rest}`)).code;
    expect([await merge(""), await merge("--branch release"), await merge("--branch a..b")]).toEqual([
      "left_base",
      "branch_exists",
      "bad_branch",
    ]);
    rmSync(pathOf(pi), { recursive: true });
    expect(await merge("--branch fix")).toBe("ok");
    expect(world.git("log", "--format=%s", "fix~1")).toBe("child\nStart\n");
    expect(world.git("diff", "--name-only", "release", "fix")).toBe("a.txt\nb.txt\n");
    expect([world.git("rev-parse", "release", "main"), contentsOf(world.cwd)]).toEqual(before);
  });
});

describe("a file with an uncommitted line of the user's", () => {
  const LINES = "1\n2\n3\n4\n5\n6\n";
  const EDIT = "sed -i s/6/child/ a.txt";
  async function afterEdit(command, { flag = "--no-skip-worktree", ...options } = {}) {
    const world = await createRepository({ files: { "a.txt": LINES }, ...options });
    world.git("update-index", flag, "a.txt");
    world.write({ "a.txt": LINES.replace("1", "user") });
    return { world, ...(await afterChild(world, command)) };
  }

  test.each([
    `git restore a.txt; ${EDIT}`,
    `git log -1; printf 'git re%s a.txt' store > ../clean.sh; sh ../clean.sh; ${EDIT}`,
    `${EDIT}; git checkout -qb fix; ${COMMIT}`,
  ])("merges with both after: %s", async (command) => {
    const { world, merge } = await afterEdit(command);
    await merge();
    expect(world.read("a.txt")).toBe("user\n2\n3\n4\n5\nchild\n");
  });

  test("loses that line to an edit that only looks like Git's work", async () => {
    const { world, merge } = await afterEdit(
      "grep -rl user --exclude-dir=.git . | xargs sed -i s/user/1/; git diff | tee ../x",
    );
    await merge();
    expect(world.read("a.txt")).toBe(LINES);
  });

  test("loses that line if the child takes it out itself, though it then stashes and pops", async () => {
    const commands = [`sed -i s/user/1/ a.txt; ${EDIT}`, "git -c user.name=C -c user.email=c@c stash", "git stash pop"];
    const { world, merge } = await afterEdit("go", { child: steps(...commands.map((one) => bash(one)), say("done")) });
    await merge();
    expect(world.read("a.txt")).toBe(LINES.replace("6", "child"));
  });

  test.each(["--no-skip-worktree", "--skip-worktree", "--assume-unchanged"])(
    "goes into a branch without that line, under %s",
    async (flag) => {
      const { world, pi } = await afterEdit(EDIT, { flag });
      await pi.prompt("/subagents merge solo --branch fix");
      expect(world.git("show", "fix:a.txt")).toBe(LINES.replace("6", "child"));
    },
  );
});

describe("a worktree is ready to test", () => {
  const files = {
    ".gitignore": "node_modules\n.env\nbuild/\n",
    ".worktreeinclude": "\uFEFF.env\r\n",
    ".env": "KEY=1",
    "build/out.js": "",
    "node_modules/dep/index.js": "module.exports = 42",
    "packages/p/node_modules/inner/index.js": "module.exports = 1",
    "packages/p/test.js": 'console.log(require("dep") + require("inner"))',
  };

  test("with copies that are its own, go when it ends and return on resume", async () => {
    const world = await createRepository({ files });
    const { pi, report, merge } = await afterChild(
      world,
      "node packages/p/test.js; cat .env; echo broken > node_modules/dep/index.js",
    );
    expect(report).toMatchObject({ text: "43\nKEY=1", notes: [expect.stringMatching(/lack: build\/\.$/)] });
    expect(world.model.childRequests()[0].text).toContain("your worktree does not: build/");
    expect(["node_modules", ".env"].filter((name) => existsSync(join(pathOf(pi), name)))).toEqual([]);
    await pi.run("/subagents resume solo node packages/p/test.js");
    expect(pi.events("thread.completed")[1].report.text).toBe("43");
    expect(await merge()).toMatch(/Nothing to merge/);
  });

  test("with linked packages, and what the child changes in another copy is named and kept", async () => {
    const world = await createRepository({
      files: { ...files, "own/index.js": "module.exports = 1", "../lib/index.js": "module.exports = 2" },
    });
    mkdirSync(join(world.cwd, "node_modules/@my"));
    symlinkSync(join(world.cwd, "own"), join(world.cwd, "node_modules/@my/own"));
    symlinkSync("../../lib", join(world.cwd, "node_modules/lib"));
    const { pi, report } = await afterChild(
      world,
      `sed -i s/1/40/ own/index.js; echo MORE >> .env; node -p 'require("@my/own") + require("lib")'`,
    );
    expect([report.text, report.notes.join()]).toEqual(["42", expect.stringMatching(/will not merge: \.env/)]);
    expect(world.read(join(pathOf(pi), ".env"))).toBe("KEY=1MORE\n");
  });

  test("and a link into the checkout is left out of the merge", async () => {
    const world = await createRepository({
      files: { "node_modules/dep/index.js": "", ".gitignore": "node_modules/\n" },
    });
    const { merge } = await afterChild(
      world,
      `rm -r node_modules; ln -s ${world.cwd}/node_modules node_modules; ln -s ${world.cwd}/a.txt link; touch b.txt`,
    );
    expect(await merge()).toMatch(/Merged 1 file from solo: b.txt.*Not merged.*link/s);
    expect([world.exists("node_modules/dep/index.js"), world.exists("link")]).toEqual([true, false]);
  });
});

describe("a merge", () => {
  test("takes an ignored file that was written by name, and names the others, which keep the folder until a yes", async () => {
    const world = await createRepository({
      files: { ".gitignore": "out/\n" },
      child: steps(
        call("write", { path: "out/report.md", content: "findings" }),
        bash("touch out/by-shell"),
        say("done"),
      ),
    });
    let confirmed = false;
    const { pi, merge } = await afterChild(world, "go", { onDialog: () => ({ confirmed }) });
    expect(await merge()).toMatch(/Merged 1 file from solo: out\/report.md.*Not merged.*out\/by-shell/s);
    expect(world.read("out/report.md")).toBe("findings");
    await pi.prompt("/subagents close solo");
    await pi.prompt("/weft prune 0");
    expect([pi.dialogs().at(-1).message, existsSync(pathOf(pi))]).toEqual([
      expect.stringContaining("out/by-shell"),
      true,
    ]);
    confirmed = true;
    await pi.prompt("/weft prune 0");
    expect(existsSync(pathOf(pi))).toBe(false);
  });

  test("keeps bytes, whatever the attributes, drivers and line-end settings say", async () => {
    const lines = "1\n2\n3\n4\n5\n6\n";
    const world = await createRepository({ files: { "a.txt": lines, ".gitattributes": "a.txt merge=ours\n" } });
    for (const setting of ["merge.ours.driver true", "core.autocrlf true", "core.safecrlf true"])
      world.git("config", ...setting.split(" "));
    world.git("init", "-q", "nested");
    world.write({ "loose.txt": "lf\n", "nested/file": "" });
    const { merge } = await afterChild(world, "sed -i s/6/six/ a.txt; printf 'true\\n' > run.sh");
    world.write({ "a.txt": lines.replace("1", "one") });
    expect(await merge()).toMatch(/Merged 2 files.*\(\+2 -1\)/);
    expect(["a.txt", "run.sh"].map(world.read)).toEqual(["one\n2\n3\n4\n5\nsix\n", "true\n"]);
  });

  test("of a binary file that both changed is refused until the child has changed it again, even after a close", async () => {
    const world = await createRepository({ files: { "a.bin": "\0base" } });
    const { pi, merge } = await afterChild(world, "printf '\\0child' > a.bin");
    world.write({ "a.bin": "\0user" });
    expect(await merge()).toMatch(/Conflicts in: a.bin/);
    expect(await pi.command("/subagents close all")).toContain("hold unmerged work");
    expect(await pi.command("/weft log")).toMatch(/[Uu]nmerged.*solo/s);
    await pi.run("/subagents resume solo true");
    expect([await merge(), world.read("a.bin")]).toEqual([expect.stringMatching(/remain in: a.bin/), "\0user"]);
    await pi.run("/subagents resume solo printf '\\0both' > a.bin");
    expect([await merge(), world.read("a.bin")]).toEqual([expect.stringMatching(/Merged 1 file/), "\0both"]);
  });

  test("is a conflict when one side splits a folder that the other adds to", async () => {
    const world = await createRepository({ files: { "lib/a": "a\n", "lib/b": "b\n" } });
    const { merge } = await afterChild(world, "mkdir x y; mv lib/a x; mv lib/b y");
    world.write({ "lib/c": "c\n" });
    expect([await merge(), world.exists("lib/a")]).toEqual([expect.stringMatching(/Conflicts in: lib/), true]);
  });

  test("leaves nothing behind, carries a large new file, and can still be shown", async () => {
    const world = await createRepository();
    world.write({ "big.bin": Buffer.alloc(11 << 20, 1) });
    const { pi, report, merge } = await afterChild(world, "head -c 12000000 /dev/zero > made.bin; echo two >> a.txt");
    expect(report.notes).toEqual([expect.stringContaining("big.bin")]);
    const diff = await pi.command("/subagents diff solo");
    expect(diff).toMatch(/2 files, \+1 -0.*\n\+two/s);
    await merge();
    await pi.prompt("/subagents close solo");
    await pi.event("worktree.removed");
    expect([await pi.command("/subagents diff solo"), world.read("made.bin").length]).toEqual([diff, 12_000_000]);
    await pi.quit();
    expect(
      readdirSync(join(world.agentDir, "weft/worktrees"), { recursive: true }).filter((name) => name !== ".trash"),
    ).toEqual([]);
  });

  test("that was undone can be made again, and commits left on a detached HEAD keep the folder", async () => {
    const world = await createRepository();
    const { pi, merge } = await afterChild(
      world,
      `git checkout -q --detach; echo x > a.txt; ${COMMIT}; git checkout -q main; touch b.txt`,
    );
    await merge();
    await pi.prompt("/weft undo --yes");
    expect(await merge()).toMatch(/Merged 1 file.*commits that its HEAD does not reach/s);
    await pi.quit();
    expect([world.exists("b.txt"), existsSync(pathOf(pi))]).toEqual([true, true]);
  });

  test("that was undone comes back whole: after a resume, over several rounds and in a later goal", async () => {
    const world = await createRepository({ parent: steps(say("ok")) });
    const { pi, merge } = await afterChild(world, "echo 1 > f.txt");
    await merge();
    await pi.prompt("/weft undo --yes");
    await pi.run("/subagents resume solo cat f.txt > g.txt");
    expect(await merge()).toMatch(/Merged 2 files from solo: f.txt, g.txt/);
    await pi.run("/subagents resume solo echo 3 > h.txt");
    await merge();
    await pi.prompt("/weft undo --yes start");
    await pi.run("/goal --max-turns 1 Something else");
    expect(await merge()).toMatch(/Merged 3 files from solo: f.txt, g.txt, h.txt/);
    expect(world.read("g.txt")).toBe("1\n");
  });

  test("revises an ignored file that it has delivered, but never deletes it", async () => {
    const world = await createRepository({
      files: { ".gitignore": "out/\n" },
      child: (request) =>
        request.last.endsWith("report") ? call("write", { path: "out/r.md", content: "v1\n" }) : obedient(request),
    });
    const { pi, merge } = await afterChild(world, "report");
    await merge();
    await pi.run("/subagents resume solo echo v2 >> out/r.md");
    expect(await merge()).toMatch(/Merged 1 file from solo: out\/r.md/);
    await pi.run("/subagents resume solo rm -r out");
    await merge();
    expect(world.read("out/r.md")).toBe("v1\nv2\n");
  });

  test("leaves out what the child has come to ignore, and a private copy that it has moved", async () => {
    const world = await createRepository({
      files: { "app/i.js": "", ".gitignore": "app/keys.json\n", ".worktreeinclude": "app/keys.json\n" },
    });
    world.write({ "app/keys.json": "secret" });
    world.git("branch", "fix/one");
    const { pi, merge } = await afterChild(world, "mkdir dist; touch dist/b.js; git mv app web");
    await pi.run("/subagents resume solo echo dist >> .gitignore");
    expect(await pi.command("/subagents merge solo --branch fix")).toMatch(/beside the branch fix\/one/);
    await pi.prompt("/subagents merge solo --branch moved");
    expect(world.git("ls-tree", "-r", "--name-only", "moved")).toBe(".gitignore\n.worktreeinclude\na.txt\nweb/i.js\n");
    expect(await merge()).toMatch(/Not merged.*dist\/b.js, web\/keys.json/);
    expect(await merge()).toMatch(/Nothing to merge/);
  });

  test("as a branch, after a conflict, waits for the markers to go and has the child's commits", async () => {
    const world = await createRepository();
    const { pi, merge } = await afterChild(world, `echo child > a.txt; ${COMMIT}`);
    world.write({ "a.txt": "user\n" });
    await merge();
    await pi.run("/subagents resume solo true");
    expect(await pi.command("/subagents merge solo --branch fix")).toMatch(/markers remain/);
    await pi.run(`/subagents resume solo echo both > a.txt; ${COMMIT}`);
    await pi.prompt("/subagents merge solo --branch fix");
    expect(world.git("log", "--format=%s", "fix")).toBe("child\nchild\nStart\n");
  });

  test.each(["merged", "resumed"])(
    "works once the commit that it began on is collected, if the thread is %s",
    async (first) => {
      const world = await createRepository();
      const { pi, merge } = await afterChild(world, "echo x > b.txt");
      for (const command of ["commit -q --amend -m Other", "reflog expire --expire=now --all", "gc -q --prune=now"])
        world.git(...command.split(" "));
      if (first === "resumed") await pi.run("/subagents resume solo git log --format=%s >> b.txt");
      await merge();
      expect(world.read("b.txt")).toBe(first === "resumed" ? "x\nOther\n" : "x\n");
    },
  );

  test("is still owed after close all", async () => {
    const world = await createRepository({
      parent: steps(
        spawn({ agent: "solo", task: "touch b.txt", wait: true }),
        spawn({ action: "close", all: true }),
        complete(),
        say("bye"),
      ),
    });
    const pi = world.start();
    await pi.run("/goal go");
    expect(await pi.command("/weft log")).toContain("/subagents merge solo");
  });
});

describe("the user's repository may be", () => {
  const cloneOf = (world, ...options) => {
    renameSync(world.cwd, join(world.home, "source"));
    world.write({ placeholder: "" });
    world.git("-C", "../source", "config", "uploadpack.allowFilter", "true");
    rmSync(join(world.cwd, "placeholder"));
    world.git("clone", "-q", ...options, `file://${world.home}/source`, ".");
  };
  const inConflict = (world, command) => {
    for (const step of ["checkout -qb side main~1", "rm -q a.txt", "commit -qm Side"]) world.git(...step.split(" "));
    expect(() => world.git(command, "main")).toThrow();
  };

  test.each([
    ["shallow", (world) => cloneOf(world, "--depth=1")],
    ["partial", (world) => cloneOf(world, "--filter=blob:none")],
    ["in mid-rebase", (world) => inConflict(world, "rebase")],
    ["in mid-merge", (world) => inConflict(world, "merge")],
  ])("%s", async (_name, prepare) => {
    const world = await createRepository();
    world.write({ "a.txt": "two\n" });
    world.git("commit", "-qam", "Later");
    prepare(world);
    const before = gitFolderOf(world);
    const { report, merge } = await afterChild(
      world,
      `echo three >> a.txt; git add a.txt; ${COMMIT}; git log -1 --format=%s`,
    );
    expect([report.text, await merge()]).toEqual(["child", expect.stringMatching(/Merged 1 file/)]);
    expect([world.read("a.txt"), gitFolderOf(world)]).toEqual(["two\nthree\n", before]);
  });

  test("sparse: work outside the cone arrives", async () => {
    const world = await createRepository({ files: { "in/a": "a\n", "out/b": "b\n", "out/c": "c\n" } });
    world.git("sparse-checkout", "set", "in");
    const { merge } = await afterChild(
      world,
      "git sparse-checkout add out; echo more >> out/b; mkdir far; echo d > far/d",
    );
    expect(await merge()).toMatch(/Merged 2 files from solo: far\/d, out\/b/);
    expect([world.read("out/b"), world.read("far/d"), world.exists("out/c")]).toEqual(["b\nmore\n", "d\n", false]);
  });

  test("on Git LFS", { timeout: 240_000 }, async () => {
    const world = await createRepository();
    provideGitLfs(world);
    world.git("lfs", "install", "--local");
    world.git("lfs", "track", "*.psd");
    world.write({ "art.psd": "layers" });
    world.git("add", "-A");
    world.git("commit", "-qm", "Art");
    const { pi, report, merge } = await afterChild(
      world,
      `git status -s; cat art.psd; printf ' more' >> art.psd; ${COMMIT}`,
    );
    expect(report.text).toBe("layers");
    await merge();
    expect(world.read("art.psd")).toBe("layers more");
    await pi.prompt("/subagents merge solo --branch art");
    expect([world.git("show", "art:art.psd"), world.git("cat-file", "--filters", "art:art.psd")]).toEqual([
      expect.stringContaining("oid sha256"),
      "layers more",
    ]);
  });

  test("with a submodule, which child and parent are told is absent", async () => {
    const world = await createRepository();
    world.git("clone", "-q", ".", "../library");
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "lib");
    world.git("commit", "-qm", "Library");
    const { report, merge } = await afterChild(world, "git status -s; touch b.txt");
    expect(report).toMatchObject({ text: "(no output)", notes: [expect.stringContaining("lib/")] });
    expect([await merge(), world.exists("lib/a.txt")]).toEqual([expect.stringMatching(/Merged 1 file/), true]);
  });

  test.each([
    ["renamed", (world, moved) => renameSync(world.cwd, moved)],
    ["cloned, with the session forked into the clone", (world, moved) => world.git("clone", "-q", ".", moved)],
  ])("%s", async (_name, move) => {
    const world = await createRepository();
    const { pi: first } = await afterChild(world, "echo x > b.txt");
    await first.run("/subagents spawn worker true");
    const file = await first.sessionFile();
    await first.quit();
    const cwd = join(world.home, "moved");
    move(world, cwd);
    const pi = world.start({ cwd, args: ["--fork", file] });
    await pi.run("/subagents resume worker touch c.txt");
    await pi.run("/subagents resume solo git log --format=%s >> b.txt");
    await pi.prompt("/subagents merge solo");
    expect([world.read("../moved/b.txt"), world.exists("../moved/c.txt")]).toEqual(["x\nStart\n", true]);
    expect(["b.txt", "c.txt"].filter(world.exists)).toEqual([]);
  });
});

test("a store that was deleted by hand loses no work that is still in its worktree", async () => {
  const world = await createRepository();
  const { merge } = await afterChild(world, "echo x > b.txt");
  rmSync(join(world.agentDir, "weft/stores"), { recursive: true });
  expect([await merge(), world.read("b.txt")]).toEqual([expect.stringMatching(/Merged 1 file/), "x\n"]);
});

test("a writer cannot write over an edit that it has not read", async () => {
  const reply = gate();
  const [read, write] = [call("read", { path: "a.txt" }), call("write", { path: "a.txt", content: "whole" })];
  const world = await createRepository({ child: steps(read, reply.reply(write), read, write, say("done")) });
  const pi = world.start();
  await pi.prompt("/subagents spawn worker go");
  await world.model.request(({ step }) => step === 1);
  world.write({ "a.txt": "edited meanwhile" });
  reply.open();
  await pi.settled();
  expect(
    world.model
      .childRequests()
      .slice(2, 4)
      .map(({ last }) => last),
  ).toEqual([expect.stringContaining("has changed since you read it"), "edited meanwhile"]);
  expect(await pi.command("/subagents diff worker")).toMatch(/-edited meanwhile.*\+whole/s);
});

test("git_read gives plain text, and keeps the settings in the environment", async () => {
  const world = await createRepository({
    files: { "é語.txt": "x\n" },
    child: steps(call("git_read", { command: "show" }), ({ last }) => say(last)),
  });
  world.git("config", "color.ui", "always");
  const pi = world.start({
    env: {
      // Git's own switch for acting as in a container, where the checkout belongs to another user.
      GIT_TEST_ASSUME_DIFFERENT_OWNER: "1",
      GIT_CONFIG_COUNT: "2",
      GIT_CONFIG_KEY_0: "diff.noprefix",
      GIT_CONFIG_VALUE_0: "true",
      GIT_CONFIG_KEY_1: "safe.directory",
      GIT_CONFIG_VALUE_1: "*",
    },
  });
  await pi.run("/subagents spawn reviewer go");
  const { text } = (await pi.event("thread.completed")).report;
  expect([text.includes("\x1b"), text]).toEqual([false, expect.stringContaining("+++ é語.txt")]);
});
