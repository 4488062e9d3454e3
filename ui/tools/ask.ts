import type { AgentToolResult } from "@earendil-works/pi-coding-agent";
import { lazy } from "../../effects/os/lazy.ts";
import { withoutControls } from "../../effects/os/text.ts";
import { oncePerSession, type Uses } from "../../effects/session/session.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { oneLine } from "../../reducers/text.ts";
import { customDialog } from "../views/custom-dialog.ts";
import type { Choice, Question } from "../views/question-picker.ts";

const loadPicker = lazy(() => import("../views/question-picker.ts"));

export type QuestionOutcome = Choice | { status: "unavailable" | "unanswered" };

const MAX_OPTIONS = 9;
const OWN_ANSWER = "Type my own answer";

const NO_ANSWER = {
  cancelled: "The user dismissed the question without answering. That is not a yes.",
  unavailable:
    "Nobody can be asked in this mode. Decide within your task and say what you assumed, or ask in your reply.",
  unanswered: "Nobody answered in time. That is not a yes: do only what is safe without an answer.",
};

const historyOf = oncePerSession((): string[] => []);

async function askByDialogs(
  { ctx }: Uses<"ctx">,
  { question, options }: Question,
  signal: AbortSignal,
): Promise<Choice> {
  const title = withoutControls(question);
  const rows = options.map(({ label, description }, index) =>
    withoutControls(oneLine(`${index + 1}. ${label}${description ? `: ${description}` : ""}`, 400)),
  );
  const picked = await ctx.ui.select(title, [...rows, OWN_ANSWER], { signal });
  const option = options[rows.indexOf(picked ?? "")];
  if (option) return { status: "answered", answer: option.label, custom: false };
  const typed = picked === OWN_ANSWER ? await ctx.ui.input(title, undefined, { signal }) : picked;
  return typed?.trim() ? { status: "answered", answer: typed, custom: true } : { status: "cancelled" };
}

async function askInTerminal(session: Uses<"ctx" | "user">, question: Question, signal: AbortSignal): Promise<Choice> {
  const { QuestionPicker } = await loadPicker();
  const options = { title: question.question, signal, dismissed: { status: "cancelled" } as const };
  return customDialog<Choice>(session, options, (...view) => new QuestionPicker(question, historyOf(session), ...view));
}

export async function ask(
  session: Uses<"ctx" | "user">,
  question: Question,
  signal: AbortSignal | undefined,
): Promise<AgentToolResult<QuestionOutcome>> {
  const options = question.options.filter(({ label }) => label.trim() !== "");
  if (question.question.trim() === "") throw new Error("The question is empty.");
  if (options.length < 1 || options.length > MAX_OPTIONS)
    throw new Error(`Give 1 to ${MAX_OPTIONS} options with labels, not ${options.length}.`);
  const open = session.ctx.mode === "tui" ? askInTerminal : askByDialogs;
  const fallback = !session.ctx.hasUI ? "unavailable" : "unanswered";
  const choice = await session.user.dialog(
    question.question,
    (expiry) => open(session, { ...question, options }, expiry),
    signal,
  );
  const details: QuestionOutcome = choice ?? { status: signal?.aborted ? "cancelled" : fallback };
  const text =
    details.status === "answered"
      ? `The user ${details.custom ? "wrote" : "chose"}: ${details.answer}`
      : NO_ANSWER[details.status];
  // A reviewer and a compaction get the answer without the call.
  const asked = details.status === "answered" && { question: oneLine(question.question, LIMITS.noteChars) };
  return {
    content: [{ type: "text", text }],
    details: { ...details, ...asked },
    isError: details.status === "unavailable",
  };
}
