// Goals with a score. Here the score is the number in a file, so that each test decides what a trial is worth.
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { COMMIT } from "../support/repository.ts";
import { bash, call, complete, gate, hang, say, spawn } from "../support/scripted-model.ts";
import { createWorld, open } from "../support/world.ts";

const FILES = {
  "cost.txt": "100\n",
  "bench.sh":
    'echo run >> ../runs\nif grep -q slow cost.txt; then touch ../began; until [ -e ../go ]; do sleep 0.05; done; fi\necho "METRIC time=$(head -1 cost.txt) ms"\n',
  "check.sh": "! grep -q broken cost.txt || { echo 'FAIL: it is broken'; exit 1; }\n",
};
const GOAL = '/goal --minimize "sh bench.sh" --verify "sh check.sh"';
const write = (path, content) => call("write", { path, content });
const tries = (...costs) => costs.flatMap((cost) => [write("cost.txt", `${cost}\n`), say(`Tried ${cost}.`)]);
/** The replies one after another, whatever is compacted or rewound in between. */
const inTurn = (replies) => (request) => {
  const reply = replies.shift() ?? hang;
  return typeof reply === "function" ? reply(request) : reply;
};
const scored = (replies, options) =>
  createWorld({ git: true, ...options, files: { ...FILES, ...options?.files }, parent: inTurn(replies) });
const outcomes = (pi) => pi.events("goal.trial_ended").map(({ outcome }) => outcome);
const told = (world) =>
  world.model
    .parentRequests()
    .map(({ last }) => last)
    .join("\n");

test("a change in a nested repository pauses the goal, and what the score itself writes there does not", async () => {
  const world = await scored([bash("sh bench.sh"), ...tries(80), bash("echo 900 > lib/n"), complete(), say("Tried.")], {
    files: { "bench.sh": "echo run >> lib/runs; cat cost.txt\n" },
  });
  execSync(`git init -q lib; cd lib; echo 1 > n; git add n; ${COMMIT}`, { cwd: world.cwd });
  const pi = world.start();
  await pi.command(`${GOAL} Make it fast`);
  expect((await pi.event("goal.paused")).reason).toMatch(/changed in lib\/.*nested repository/);
  expect(outcomes(pi)).toEqual(["kept"]);
});

test("only a trial that passes the check and beats the best stays, whatever the model says or edits", async () => {
  const world = await scored([
    ...tries(80, 90, "10\nbroken", "oops"),
    write("bench.sh", "echo 1 ms"),
    say("It is down to 1 ms."),
    complete("The score is 1."),
    bash("echo new > extra.txt; echo 1,234.5 > cost.txt"),
    say("Worse."),
    ...tries(40),
  ]);
  const pi = world.start();
  expect(await pi.command(`${GOAL} --target 50 Make it fast`)).toMatch(
    /baseline is 100 ms.*elsewhere.*bench\.sh, check\.sh/s,
  );
  await pi.event("goal.completed");
  expect(outcomes(pi)).toEqual(["kept", "lost", "checkFailed", "scoreFailed", "forbidden", "lost", "kept"]);
  expect((await pi.state()).goal).toMatchObject({ score: { baseline: 100, best: 40, trials: 7 }, turns: 7 });
  expect([world.read("cost.txt"), world.read("bench.sh"), world.exists("extra.txt")]).toEqual([
    "40\n",
    FILES["bench.sh"],
    false,
  ]);
  expect(world.read("../runs")).toBe("run\n".repeat(4 + 5));
  expect(told(world)).toMatch(
    /Trial 1 kept: 80 ms.*FAIL: it is broken.*"METRIC time=oops ms".*changed bench.sh.*target is 50 ms.*1234.5 ms/s,
  );
  expect(await pi.command("/weft log")).toMatch(/Trials\n.*█.*7 ✓ kept +40 ms +-50% +checkpoint \d+ +Tried 40/s);
  expect(await pi.command("/weft checkpoints")).toMatch(/check passed +90 ms/);
  expect(await pi.command("/weft diff 0 2")).toContain("+90");
  await pi.prompt("/weft undo --yes start");
  expect(await pi.command("/weft log")).toMatch(/has not run since the undo.*not the ones that the goal completed on/s);
});

test("what cannot work is refused with its cause, before any request", async () => {
  const world = await scored([], { weft: { goal: { verifyTimeoutMs: 500 } } });
  const pi = world.start();
  for (const [options, cause] of [
    ['--minimize "echo boom; exit 3"', /status 3.*"boom"/],
    ['--minimize "sleep 9"', /timed out/],
    ['--minimize "echo NaN"', /"NaN"/],
    ['--minimize "true"', /printed nothing/],
    ['--minimize "echo 1" --maximize "echo 2"', /not both/],
    ['--maximize "echo 7" --target 5', /met already: the score is 7/],
    ["--target 5", /needs --minimize/],
  ])
    expect(await pi.json("/goal", `${options} go`)).toMatchObject({
      ok: false,
      message: expect.stringMatching(cause),
      state: { goal: null },
    });
  expect(world.model.requests).toEqual([]);
  await pi.prompt("/goal another goal");
  expect((await world.start().json("/goal", '--minimize "echo 1" go')).code).toBe("checkout_busy");
  const off = await scored([], { weft: { goal: { checkpoints: false } } });
  expect((await off.start().json("/goal", '--minimize "echo 1" go')).message).toMatch(/goal.checkpoints is off/);
});

test.each([
  ["a plateau after a win", "", tries(50, 60, 70), 0, "50\n"],
  ["a plateau short of the target", "--target 1", tries(50, 60, 70), 2, "50\n"],
  ["a plateau without a win", "", tries(160, 170), 2, "100\n"],
  ["a limit that the winning turn spends", "--max-turns 1", [...tries(50), say("Wrapped up.")], 3, "50\n"],
  [
    "a limit in mid-trial",
    "--max-tokens 300",
    [...tries(50), write("cost.txt", "999\n"), say("Wrapped up.")],
    3,
    "50\n",
  ],
])("in print mode, %s ends with the best in the checkout", async (_name, options, replies, status, best) => {
  const world = await scored(replies, { weft: { goal: { plateauTrials: 2 } } });
  expect((await world.print(["-p", `${GOAL} ${options} go`])).status).toBe(status);
  expect(world.read("cost.txt")).toBe(best);
});

test("the user's edits, and what they ask for, survive a take-back, and the best is measured again", async () => {
  const asked = gate();
  const world = await scored(
    [
      () => world.write({ "extra.txt": "30\n" }) ?? write("cost.txt", "90\n"),
      asked.reply(say("Tried.")),
      write("asked.txt", "yes"),
      say("Here it is."),
      ...tries(120),
    ],
    { files: { "extra.txt": "0\n", "bench.sh": "echo $(($(cat cost.txt) + $(cat extra.txt)))" } },
  );
  const pi = world.start();
  await pi.prompt(`${GOAL} go`);
  await world.model.request(({ step }) => step === 1);
  await pi.prompt("Write asked.txt");
  asked.open();
  await pi.event("goal.trial_ended");
  expect((await pi.state()).goal.score).toEqual({ baseline: 100, best: 130, trials: 1 });
  expect(["cost.txt", "extra.txt", "asked.txt"].map(world.read)).toEqual(["100\n", "30\n", "yes"]);
});

test("what the check builds, formats and reports is no edit of the user's, and a change outside a trial must pass it too", async () => {
  const check = `${FILES["check.sh"]}sed -i 's/ $//' cost.txt; mkdir -p dist test; cp cost.txt dist; date +%N > test/report.xml`;
  const edit = (files, reply) => () => world.write(files) ?? reply;
  const world = await scored(
    [
      ...tries(50, "900 "),
      edit({ "README.md": "mine" }, write("cost.txt", "400\n")),
      say("Tried."),
      edit({ "cost.txt": "1\nbroken\n" }, write("a", "")),
      say("Tried."),
    ],
    { files: { ".gitignore": "dist", "check.sh": check, "bench.sh": "head -1 dist/cost.txt" } },
  );
  const pi = world.start();
  await pi.prompt(`${GOAL} --target 10 go`);
  expect((await pi.event("goal.paused")).reason).toMatch(/the best fails its check/);
  expect([outcomes(pi), pi.events("goal.measured").map(({ runs }) => runs[0])]).toEqual([
    ["kept", "lost", "lost"],
    [50],
  ]);
});

describe("a trial that is cut short", () => {
  test.each([
    ["a pause", async (_world, pi) => pi.prompt("/goal pause").then(() => pi), "/goal resume"],
    ["a reload", async (_world, pi) => pi.prompt("/do-reload").then(() => pi), "/weft state"],
    ["a crash", async (world, pi) => pi.kill().then(() => world.start({ args: ["-c"] })), "/goal resume"],
  ])("by %s is judged once, before the model goes on", async (_name, cut, goOn) => {
    const world = await scored(tries(50, "70\nslow"));
    const first = world.start();
    await first.prompt(`${GOAL} go`);
    await expect.poll(() => world.exists("../began")).toBe(true);
    const pi = await cut(world, first);
    expect([(await pi.state()).goal.score.best, world.read("cost.txt")]).toEqual([50, "70\nslow\n"]);
    await pi.prompt(goOn);
    world.write({ "../go": "" });
    await world.model.request(({ last }) => last.includes("Trial 2 taken back"));
    expect((await pi.state()).goal.score).toEqual({ baseline: 100, best: 50, trials: 2 });
    expect([world.read("cost.txt"), world.model.requests.length]).toEqual(["50\n", 5]);
  });
});

test("a crash in the last turn that a limit allows still ends on the best", async () => {
  const world = await scored(tries("170\nslow"));
  const first = world.start();
  await first.prompt(`${GOAL} --max-turns 1 go`);
  await expect.poll(() => world.exists("../began")).toBe(true);
  await first.kill();
  expect((await world.print(["-c", "-p", "/goal resume"])).status).toBe(3);
  expect([world.read("cost.txt"), world.model.requests.length]).toEqual(["100\n", 2]);
});

test("a losing change that Pi's death kept from its checkpoint is still a trial, and no edit of the user's", async () => {
  const world = await scored([bash("echo 500 > cost.txt; touch ../began; sleep 60"), say("Tried.")]);
  const first = world.start();
  await first.prompt(`${GOAL} go`);
  await expect.poll(() => world.exists("../began")).toBe(true);
  await first.kill();
  const pi = world.start({ args: ["-c"] });
  await pi.prompt("/goal resume");
  expect(await pi.event("goal.trial_ended")).toMatchObject({ outcome: "lost", runs: [500] });
  expect(world.read("cost.txt")).toBe("100\n");
});

test.each([
  ["HEAD moves", bash("echo 500 > cost.txt; git -c user.name=a -c user.email=a@b commit -qam mine"), /HEAD has moved/],
  [
    "a script outside the record changes",
    bash("echo 500 > cost.txt; echo 'echo 1' > ../outer.sh"),
    /outer\.sh changed/,
  ],
])("the goal pauses if %s, and takes nothing back", async (_name, deed, reason) => {
  const world = await scored([deed, say("Done.")], { files: { "../outer.sh": "cat cost.txt" } });
  const pi = world.start();
  await pi.prompt('/goal --minimize "sh ../outer.sh" go');
  expect((await pi.event("goal.paused")).reason).toMatch(reason);
  expect([world.read("cost.txt"), outcomes(pi)]).toEqual(["500\n", []]);
});

test("a writer's work is one trial once it has ended, --allow frees a script, and a review has the last word", async () => {
  const world = await scored([spawn({ agent: "worker", task: "tune" }), say("Waiting."), say("It has reported.")], {
    child: ({ first, step }) =>
      first === "tune" ? (step === 0 ? write("bench.sh", "echo 200 ms") : say("Tuned.")) : say("VERDICT: APPROVE"),
  });
  const pi = world.start();
  await pi.prompt('/goal --maximize "sh bench.sh" --allow bench.sh --target 150 --review go');
  await pi.event("goal.completed");
  expect(
    pi
      .events()
      .map(({ type }) => type)
      .join(),
  ).toMatch(/thread.completed.*trial_started.*trial_ended.*review_started/);
  expect(outcomes(pi)).toEqual(["kept"]);
});

test("the card shows the score as a sparkline, and the example in the docs runs", async () => {
  const page = readFileSync(new URL("../../docs/scores.md", import.meta.url), "utf8");
  const files = {
    "package.json": { scripts: { test: "true" } },
    "cost.txt": "300\n",
    "bench.js": 'console.log(require("fs").readFileSync("cost.txt", "utf8"))',
  };
  const terminal = await open(await scored(tries(200, 250), { files }));
  terminal.submit(/^\/goal .*/m.exec(page)[0]);
  await terminal.shows(/Trial 2 taken back.*█▁▅ 300 → 200 \(-33.3%\) · target 120 · 2 trials/s);
});
