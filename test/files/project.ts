import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { Scanners } from "../../effects/files/checkouts.ts";
import { Recorder } from "../../effects/files/recorder.ts";
import { applyUndo, planUndo } from "../../effects/files/undo.ts";
import { Store } from "../../effects/log/store.ts";
import { systemClock } from "../../effects/os/clock.ts";
import { Worktrees } from "../../effects/worktrees/worktrees.ts";
import { findCheckpoint } from "../../machines/checkpoint/find.ts";
import { Refusal } from "../../machines/decision.ts";
import { updateLaunch } from "../../machines/thread/decide-launch.ts";
import { SimSession } from "../simulation/sim-session.ts";
import { context, REPORT, SPEC } from "../support/given.ts";
import { createScratch } from "../support/scratch.ts";

/** A scratch project with Weft's real log, recorder and worktrees on the real Git, and no Pi. */
export function createProject(options) {
  const scratch = createScratch("", options);
  for (const name of ["HOME", "PI_CODING_AGENT_DIR"]) vi.stubEnv(name, scratch.env[name]);
  onTestFinished(scratch.remove);
  const cwd = join(scratch.cwd, options?.folder ?? "");
  const clock = systemClock((callback) => callback);
  const session = new SimSession(clock);
  const problems = [];
  const warn = (problem) => problems.push(problem);
  const log = new Store({
    reader: session,
    writer: session,
    sessionId: "s",
    clock,
    policy: context().policy,
    onError: warn,
  });
  log.restore("opened");
  const scanners = new Scanners("s");
  const recorder = new Recorder({ log, scanners, cwd, isEnabled: true, ownFiles: [], warn });
  const worktrees = new Worktrees({ log, recorder, scanners, sessionId: "s", copiesDependencies: true });
  let stopRecording;
  return {
    ...scratch,
    ctx: { cwd },
    log,
    recorder,
    problems,
    async startGoal(options) {
      log.dispatch({
        type: "startGoal",
        goalId: "g",
        objective: "o",
        options: { limits: {}, ...options },
        replace: false,
      });
      stopRecording = recorder.start();
      await recorder.settled();
    },
    async pauseGoal() {
      await recorder.settled();
      log.dispatch({ type: "pauseGoal", cause: "user", reason: "r" });
      stopRecording();
    },
    /** Has a child do `work(folder)` in a new worktree. Returns the function that merges it. */
    async child(work) {
      const threadId = `t${log.state.threads.size}`;
      const spec = { ...SPEC, access: "write", cwd, checkout: cwd, worktreeId: threadId };
      const thread = () => log.state.threads.get(threadId);
      log.dispatch({ type: "spawn", batch: "b", threads: [{ threadId, task: "t", label: "t", remarks: [], spec }] });
      log.dispatch({ type: "advanceQueue", transcripts: new Map([[threadId, "t"]]) });
      await work((await worktrees.enter(thread(), new AbortController().signal)).root);
      await worktrees.leave(thread());
      log.dispatch(updateLaunch(thread(), { kind: "ended", outcome: { kind: "completed", report: REPORT } }));
      return async () => (await worktrees.merge(thread())).at(-1);
    },
    async undo(reference) {
      const plan = await planUndo(log, recorder, (state) => {
        const target = findCheckpoint(state, reference);
        return { target, later: state.checkpoints.slice(target.number) };
      });
      return plan instanceof Refusal ? plan : applyUndo(recorder, plan.from, plan.to);
    },
  };
}
