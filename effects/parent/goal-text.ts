// What the model reads about its goal.

import { scoreCommandOf, signOf } from "../../machines/goal/trials.ts";
import type { Goal, NoticeMessage, ObjectiveMessage } from "../../machines/state.ts";
import { GOAL_LIMITS, type GoalOptions } from "../../reducers/goal/options.ts";
import type { Score } from "../../reducers/goal/score.ts";
import { isChecked } from "../../reducers/goal/score.ts";
import { formatScore, frozenText, progressText } from "../../reducers/goal/score-text.ts";
import { SPEND_KEYS } from "../../reducers/usage.ts";
import { GOAL_MARK } from "../log/names.ts";
import type { Wording } from "./report-text.ts";

export const automatic = (text: string): string => `${GOAL_MARK}, automatic] ${text}`;

export const continuation = ({ goalTool }: Wording): string =>
  automatic(`The goal is still open. Keep working, or call ${goalTool}.`);

export const WRAP_UP = automatic(
  "A limit is spent, so the goal pauses after this reply. Call no tools. Say what is done, what is left and what should come next.",
);

export const stallWarning = ({ goalTool }: Wording): string =>
  automatic(
    `You are making no progress: no file has changed and no new call has succeeded. Once more, and the goal is paused. Try something else. To wait for something, do not poll: call ${goalTool} with status waiting, and seconds or until. If only the user can help, report blocked.`,
  );

function scoreTerms(score: Score, options: GoalOptions): string {
  const { verify, target, allow } = options;
  return [
    `The score is what this prints, and ${signOf(options) > 0 ? "higher" : "lower"} is better: ${scoreCommandOf(options)}`,
    `It stands at ${progressText(score)}.${target === undefined ? "" : ` The target is ${formatScore(score, target)}.`}`,
    verify && `A trial must also pass this${isChecked(score) ? "" : ", which fails at present"}: ${verify}`,
    score.baseline.frozenCount > 0 && `A trial that changes these files is taken back unmeasured: ${frozenText(score)}`,
    allow && `Trials may change: ${allow.join(", ")}`,
  ]
    .filter(Boolean)
    .join("\n");
}

const scoreRules = ({ goalTool }: Wording): string =>
  `Improve the score in trials. Make one change, say in one line what you tried, and end your turn. Weft then checks and measures it, keeps it if it beats the best by more than the noise, and otherwise takes it back. Numbers that you report do not count. Improve the real thing, never the measurement. Do not stage, commit or switch branches. What you change while answering the user stays, and is no trial. The user may be away, so decide what you can yourself. The goal ends by itself, at its target or when trials stop gaining. Without a target, call ${goalTool} with status complete once you are out of ideas. Status working keeps notes.`;

/** What completion takes, and what the goal may spend. */
function terms({ options, score }: Goal): string {
  const { verify, review, protect, limits } = options;
  const bounds = SPEND_KEYS.flatMap((key) => {
    const { noun, format } = GOAL_LIMITS[key];
    return limits[key] === undefined ? [] : [`${noun} limit ${format(limits[key])}`];
  });
  return [
    score && scoreTerms(score, options),
    !score && verify && `Completion is accepted only if this succeeds: ${verify}`,
    !score &&
      verify &&
      review !== false &&
      "A reviewer must approve any edit to its existing tests, fixtures, scripts or configuration.",
    review && "A reviewer compares your changes with the objective before the goal completes.",
    protect && `Leave these files as they are, or completion is refused: ${protect.join(", ")}`,
    bounds.length > 0 && `The goal pauses at its ${bounds.join(", or its ")}. Threads count too.`,
  ]
    .filter(Boolean)
    .join("\n");
}

const rules = ({ goalTool }: Wording): string =>
  `Work until all of it is done; do not narrow it. The user may be away, so decide what you can yourself. Prose does not end a goal: when you have checked the result, call ${goalTool} with status complete and the evidence. On long work, keep a checklist with status working. While the goal's threads run, end your turn: their reports wake you.`;

export function objectiveText(goal: Goal, occasion: ObjectiveMessage["occasion"], wording: Wording): string {
  const objective = `<objective>\n${goal.objective}\n</objective>`;
  if (goal.status !== "active")
    return automatic(`This goal is ${goal.status}. Leave it until the user resumes it.\n${objective}`);
  const opening = {
    started: `${GOAL_MARK} ${goal.id}] The user has set a goal.`,
    changed: automatic("The user has resumed the goal. This wording replaces any earlier one."),
    compacted: automatic("The conversation was compacted. The user's goal stands."),
  }[occasion];
  return [opening, objective, (goal.score ? scoreRules : rules)(wording), terms(goal)].filter(Boolean).join("\n");
}

export function noticeText(goal: Goal, { about, text }: NoticeMessage): string {
  const advice = {
    wait: "",
    trial: `\nThe files hold the best. ${goal.phase === "wrappingUp" ? "" : "Make the next change, and end your turn."}`,
    options: `\n${terms(goal)}`,
    limit: " Finish what matters most first, leave the files sound, and bring your notes up to date.",
  }[about];
  return automatic(`${text}${advice}`.trim());
}
