import { headOf, snapshot } from "../../effects/git/snapshot.ts";
import { repositoryRoot } from "../../effects/paths.ts";
import type { Runtime } from "../../effects/runtime.ts";
import { newId } from "../../effects/threads/plan.ts";
import { type GoalCommand, interruptedThreads, NO_GOAL } from "../../machines/decide-goal.ts";
import { Refusal } from "../../machines/decision.ts";
import type { Goal } from "../../machines/state.ts";
import type { GoalOptions } from "../../reducers/goal-events.ts";
import { oneLine } from "../../reducers/text.ts";
import { done, type Reply, refused } from "../command.ts";
import { checkModel } from "../model-check.ts";
import { checkRevival } from "../threads/start.ts";
import type { Weft } from "../weft.ts";
import { goalSummary, goalView } from "./describe.ts";
import { type GoalRequest, parseGoalRequest } from "./parse.ts";

const exitStatusOf = ({ status, pauseCause }: Goal): number =>
  ({ complete: 0, active: 1, blocked: 2, paused: pauseCause === "error" ? 1 : 3 })[status];

/** What must hold before a goal may make a request. */
function checkSetting({ session, wording }: Runtime, { limits }: GoalOptions): Refusal | undefined {
  const { ctx, pi } = session;
  if (!ctx.sessionManager.getSessionFile())
    return new Refusal("unsaved_session", "A goal needs a saved session. Start Pi without --no-session.");
  if (!pi.getAllTools().some(({ name }) => name === wording.goalTool)) {
    return new Refusal(
      "no_goal_tool",
      `Pi's tool options exclude ${wording.goalTool}, so a goal could never end. Add it to --tools.`,
    );
  }
  // A virtual model has no prices itself; the models that it routes to do.
  const isUnpriced = ctx.model && ctx.model.api !== "pi-virtual" && ctx.model.cost.input + ctx.model.cost.output === 0;
  if (limits.cost !== undefined && isUnpriced) {
    return new Refusal(
      "no_prices",
      `${ctx.model?.name} has no prices, so --max-cost would never be reached. Use --max-tokens.`,
    );
  }
  return checkModel(ctx);
}

/** A review judges the goal's own changes, so it needs to know how the checkout began. */
async function withReviewBase({ session }: Runtime, options: GoalOptions): Promise<GoalOptions> {
  const root = repositoryRoot(session.ctx.cwd);
  const head = root && (await headOf(root).catch(() => undefined));
  // Without --review the commit will do, in case a resume asks for one.
  return { ...options, reviewBase: root && options.review ? await snapshot(root, head) : head };
}

async function planStart(runtime: Runtime, request: GoalRequest): Promise<GoalCommand | Refusal> {
  const { store, session } = runtime;
  const command = {
    type: "startGoal",
    goalId: newId(),
    objective: request.text,
    options: request.options,
    replace: request.replace,
  } as const;
  const trial = store.consider(command);
  const mustAsk = trial instanceof Refusal && trial.code === "goal_exists";
  const refusal = trial instanceof Refusal && !mustAsk ? trial : checkSetting(runtime, request.options);
  if (refusal) return refusal;
  if (
    mustAsk &&
    !(await session.confirm("Replace the unfinished goal?", oneLine(store.state.goal?.objective ?? "", 300)))
  )
    return trial;
  return { ...command, options: await withReviewBase(runtime, request.options), replace: mustAsk || request.replace };
}

async function planChange(
  runtime: Runtime,
  goal: Goal,
  { verb, options, text }: GoalRequest,
): Promise<GoalCommand | Refusal> {
  const { session, store } = runtime;
  if (verb === "pause") return { type: "pauseGoal", cause: "user", reason: "Paused by the user." };
  if (verb === "clear") return { type: "clearGoal" };
  const refusal = checkSetting(runtime, { limits: { ...goal.options.limits, ...options.limits } });
  if (refusal) return refusal;
  if (verb === "resume") {
    const threadIds: string[] = [];
    for (const thread of interruptedThreads(store.state, goal)) {
      const obstacle = await checkRevival(runtime, thread);
      if (obstacle) session.notify(obstacle.message, "warning");
      else threadIds.push(thread.id);
    }
    return { type: "resumeGoal", options, batch: newId(), threadIds };
  }
  if (!text.trim() && !session.ctx.hasUI)
    return new Refusal("no_ui", "This mode has no editor. Use /goal edit -- <objective>.");
  const objective = text.trim() ? text : await session.ctx.ui.editor("Edit the objective", goal.objective);
  return objective === undefined
    ? new Refusal("cancelled", "The objective is unchanged.")
    : { type: "editGoal", objective };
}

/** Print and JSON modes stay until the goal has ended, and say how by their exit status. */
async function seeThrough(runtime: Runtime): Promise<Reply> {
  await runtime.untilQuiet();
  const { goal } = runtime.store.state;
  if (!goal) return refused(NO_GOAL);
  return {
    ok: goal.status === "complete",
    code: goal.status,
    message: goalSummary(runtime, goal, 200),
    exitStatus: exitStatusOf(goal),
  };
}

const CONFIRMATIONS = {
  start: "Goal started.",
  pause: "Goal paused.",
  resume: "Goal resumed.",
  clear: "Goal cleared.",
  edit: "Objective changed.",
};

export async function goalCommand(weft: Weft, args: string): Promise<Reply> {
  const { ctx } = weft.session;
  const request = parseGoalRequest(args);
  if (request instanceof Refusal) return refused(request);
  const runtime = request.verb === "start" ? await weft.load() : weft.runtime;
  runtime?.store.sync();
  const goal = runtime?.store.state.goal;
  if (request.verb === "show")
    return runtime && goal ? done(goalView(runtime, goal)) : done(NO_GOAL.message, { code: NO_GOAL.code });
  if (!runtime) return refused(NO_GOAL);
  const command =
    request.verb === "start"
      ? await planStart(runtime, request)
      : goal
        ? await planChange(runtime, goal, request)
        : NO_GOAL;
  const decision = command instanceof Refusal ? command : runtime.store.dispatch(command);
  if (decision instanceof Refusal) {
    // For cron, a goal that is finished or out of budget is a state, not an error.
    const isState = goal && (decision.code === "complete" || decision.code === "limit_spent");
    return { ...refused(decision), exitStatus: isState ? exitStatusOf(goal) : 1 };
  }
  const works = request.verb !== "pause" && request.verb !== "clear";
  return works && !ctx.hasUI ? seeThrough(runtime) : done(CONFIRMATIONS[request.verb], { shown: decision.length > 0 });
}
