import type { ImageContent } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { measureBaseline } from "../../effects/goal/baseline.ts";
import { expandObjective } from "../../effects/goal/objective.ts";
import { pinsOf } from "../../effects/goal/pins.ts";
import { checkGoalCanRun } from "../../effects/goal/preconditions.ts";
import { checkProtect } from "../../effects/goal/protect.ts";
import { withReviewBase } from "../../effects/goal/review.ts";
import type { Store } from "../../effects/log/store.ts";
import { withoutControls } from "../../effects/os/text.ts";
import { checkPriced } from "../../effects/providers/prices.ts";
import type { Runtime } from "../../effects/runtime/runtime.ts";
import { recordedModel } from "../../effects/threads/choose-model.ts";
import { newId } from "../../effects/threads/plan.ts";
import { checkRevival } from "../../effects/threads/preconditions.ts";
import { Refusal } from "../../machines/decision.ts";
import { type GoalCommand, NO_GOAL } from "../../machines/goal/decide.ts";
import { isQuiet, scoreCommandOf } from "../../machines/goal/trials.ts";
import type { Goal } from "../../machines/state.ts";
import { activeGoal, openThreadsOf } from "../../machines/state.ts";
import { interruptedThreads } from "../../machines/thread/resume.ts";
import { changeOptions, namesOptions } from "../../reducers/goal/options.ts";
import { oneLine } from "../../reducers/text.ts";
import { goalSummary, goalView } from "../views/goal-text.ts";
import { startText } from "../views/score.ts";
import { type GoalRequest, parseGoalRequest } from "./goal-arguments.ts";
import { type CommandContext, done, type Reply, refused } from "./handler.ts";

interface Planning {
  session: CommandContext["session"];
  runtime: Runtime;
  request: GoalRequest;
  attached?: string;
}

/** What came with the prompt, besides its words. */
export interface Attachments {
  text?: string;
  images: readonly ImageContent[];
}

type Plan = Promise<GoalCommand | Refusal>;

const exitStatusOf = ({ status, pauseCause }: Goal): number =>
  ({ complete: 0, active: 1, blocked: 2, paused: pauseCause === "error" ? 1 : 3 })[status];

async function planStart({ session, runtime, request, attached }: Planning): Plan {
  const { store, recorder, loop, services } = runtime;
  const { replace } = request;
  const options = changeOptions({ limits: session.settings.goal.limits }, request.options);
  const wording = await expandObjective(session, request.text, attached);
  if (wording instanceof Refusal) return wording;
  const command = { type: "startGoal", goalId: newId(), ...wording, options, replace } as const;
  const trial = store.consider(command);
  const hasScore = scoreCommandOf(options) !== undefined;
  const mustAsk = trial instanceof Refusal && trial.code === "goal_exists";
  const refusal =
    trial instanceof Refusal && !mustAsk
      ? trial
      : (checkGoalCanRun(session, runtime.wording.goalTool, options) ?? services.presence.check(hasScore));
  if (refusal) return refusal;
  const current = oneLine(store.state.goal?.title ?? "", 300);
  if (mustAsk && !(await session.user.confirm("Replace the unfinished goal?", current))) return trial;
  const start = { ...command, options: await withReviewBase(session.ctx.cwd, options), replace: mustAsk || replace };
  if (!hasScore) return start;
  if (activeGoal(store.state) || !isQuiet(store.state) || !session.ctx.isIdle())
    return new Refusal(
      "busy",
      "A baseline cannot be measured while a goal, a writer or the model is at work. Pause it or let it end.",
    );
  const baseline = await measureBaseline(
    session,
    recorder,
    options,
    AbortSignal.any([loop.userInput, session.lifetime.signal]),
  );
  if (baseline instanceof Refusal) return baseline;
  const pins = await pinsOf(session.ctx.cwd, recorder, options);
  return services.presence.check(true) ?? { ...start, options: { ...start.options, pins }, baseline };
}

async function planResume({ session, runtime: { store }, request }: Planning, goal: Goal): Plan {
  const threadIds: string[] = [];
  for (const thread of interruptedThreads(store.state, goal)) {
    const obstacle = await checkRevival(session, thread);
    if (obstacle) session.user.notify(obstacle.message, "warning");
    else threadIds.push(thread.id);
  }
  return { type: "resumeGoal", options: request.options, batch: newId(), threadIds };
}

async function planEdit(
  { session, runtime: { store }, request: { text, options }, attached }: Planning,
  goal: Goal,
): Plan {
  const { ctx } = session;
  if (text.trim() || attached) {
    const wording = await expandObjective(session, text.trim() ? text : goal.objective, attached);
    return wording instanceof Refusal ? wording : { type: "editGoal", ...wording, options };
  }
  if (namesOptions(options)) return { type: "editGoal", objective: goal.objective, options };
  // Before the editor opens, so that no typing is lost to a refusal.
  const trial = store.consider({ type: "editGoal", objective: goal.objective, options });
  if (trial instanceof Refusal) return trial;
  if (!ctx.hasUI) return new Refusal("no_ui", "This mode has no editor. Use /goal edit -- <objective>.");
  const objective = await ctx.ui.editor("Edit the objective", goal.objective);
  if (objective === undefined) return new Refusal("cancelled", "The objective is unchanged.");
  return { type: "editGoal", objective, options };
}

async function plan(planning: Planning): Plan {
  const { session, runtime, request } = planning;
  const { store } = runtime;
  const { goal } = store.state;
  if (request.verb === "start") return planStart(planning);
  if (!goal) return NO_GOAL;
  if (request.verb === "pause") return { type: "pauseGoal", cause: "user", reason: "Paused by the user." };
  if (request.verb === "clear") return { type: "clearGoal" };
  const options = changeOptions(goal.options, request.options);
  const unpriced = openThreadsOf(store.state, goal).map(({ name, spec }) =>
    checkPriced(options, recordedModel(session, spec.model), `Stop it first: /subagents interrupt ${name}`),
  );
  const command =
    checkGoalCanRun(session, runtime.wording.goalTool, options) ??
    unpriced.find(Boolean) ??
    runtime.services.presence.check(goal.score !== undefined) ??
    (await (request.verb === "resume" ? planResume : planEdit)(planning, goal));
  if (!goal.score || goal.status === "active" || command instanceof Refusal || !("options" in command)) return command;
  await runtime.services.trials.settled();
  return {
    ...command,
    options: { ...command.options, pins: await pinsOf(session.ctx.cwd, runtime.recorder, options) },
  };
}

/** A name that the user has given stays. */
function nameSession(pi: ExtensionAPI, before: Goal | undefined, goal: Goal | undefined): void {
  const nameOf = ({ title }: Goal): string => oneLine(withoutControls(title), 80);
  const current = pi.getSessionName();
  if (goal && (!current || (before && current === nameOf(before)))) pi.setSessionName(nameOf(goal));
}

/** Print and JSON modes say by their exit status how the goal has ended. */
function outcome(store: Store): Reply {
  const { goal } = store.state;
  if (!goal) return refused(NO_GOAL);
  const message = goalSummary(store, goal, 200);
  return { ok: goal.status === "complete", code: goal.status, message, exitStatus: exitStatusOf(goal) };
}

const CONFIRMATIONS = {
  start: "Goal started.",
  pause: "Goal paused.",
  resume: "Goal resumed.",
  clear: "Goal cleared.",
  edit: "Goal changed.",
};

export async function goalCommand(
  { session, loader }: Pick<CommandContext, "session" | "loader">,
  args: string,
  attachments: Attachments,
): Promise<Reply> {
  const request = parseGoalRequest(args);
  if (request instanceof Refusal)
    return request.code === "usage" ? done(request.message, { code: "usage" }) : refused(request);
  const runtime = request.verb === "start" ? await loader.load() : loader.runtime;
  runtime?.store.sync();
  const goal = runtime?.store.state.goal;
  if (request.verb === "show")
    return runtime && goal ? done(goalView(runtime, goal)) : done(NO_GOAL.message, { code: NO_GOAL.code });
  if (!runtime) return refused(NO_GOAL);
  const { store } = runtime;
  const { protect } = request.options;
  const unmatched = protect ? await checkProtect(session.ctx.cwd, runtime.recorder, protect) : [];
  if (unmatched instanceof Refusal) return refused(unmatched);
  const command = await plan({ session, runtime, request, attached: attachments.text });
  const isNewWording = !(command instanceof Refusal) && (command.type === "startGoal" || attachments.images.length > 0);
  if (isNewWording && !(store.consider(command) instanceof Refusal)) runtime.loop.attach(attachments.images);
  const decision = command instanceof Refusal ? command : store.dispatch(command);
  if (decision instanceof Refusal && decision.code === "cancelled")
    return done(decision.message, { code: decision.code });
  if (decision instanceof Refusal) {
    // For cron, a goal that is finished or out of budget is a state, not an error.
    const isState = goal && decision.code === (goal.status === "complete" ? "complete" : "limit_spent");
    return { ...refused(decision), exitStatus: isState ? exitStatusOf(goal) : 1 };
  }
  if (request.verb === "start" || request.verb === "edit") nameSession(session.pi, goal, store.state.goal);
  if (unmatched.length > 0)
    session.user.notify(
      `No file matches --protect ${unmatched.join(", ")} yet, so it only forbids new ones.`,
      "warning",
    );
  const score = request.verb === "start" ? store.state.goal?.score : undefined;
  if (score && session.ctx.hasUI) return done(startText(score));
  if (score) session.user.notify(startText(score));
  if (session.ctx.hasUI || request.verb === "pause" || request.verb === "clear")
    return done(CONFIRMATIONS[request.verb], { shown: decision.length > 0 });
  await runtime.untilQuiet();
  return outcome(store);
}
