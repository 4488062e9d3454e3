import { Type } from "typebox";
import { QUESTION_TOOL } from "../../effects/log/names.ts";
import { lazy } from "../../effects/os/lazy.ts";
import { freeToolName, type Uses } from "../../effects/session/session.ts";

const loadAsk = lazy(() => import("./ask.ts"));

const Question = Type.Object({
  question: Type.String(),
  options: Type.Array(
    Type.Object({
      label: Type.String(),
      description: Type.Optional(Type.String()),
      preview: Type.Optional(Type.String()),
    }),
  ),
});

/** Registers the question tool, and returns its name. */
export function registerQuestionTool(session: Uses<"pi" | "ctx" | "user">): string {
  const name = freeToolName(session.pi, QUESTION_TOOL);
  session.pi.registerTool({
    name,
    label: "question",
    description: "Ask the user to choose from 1-9 options (preview is Markdown). They may type their own answer.",
    parameters: Question,
    exposure: "model-only",
    executionMode: "sequential",
    execute: async (_id, question, signal) => (await loadAsk()).ask(session, question, signal),
  });
  return name;
}
