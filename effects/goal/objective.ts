import { Refusal } from "../../machines/decision.ts";
import { clip, nameList } from "../../reducers/text.ts";
import { expandPrompt } from "../pi/prompts.ts";
import type { Uses } from "../session/session.ts";
/**
 * The objective as the model will read it: a skill or a prompt template at its start is expanded, and `attached`,
 * the text of files from the command line, follows it.
 */
export async function expandObjective(
  { pi }: Uses<"pi">,
  typed: string,
  attached = "",
): Promise<{ objective: string; title?: string } | Refusal> {
  const name = /^\/(\S+)/.exec(typed)?.[1];
  const known = pi.getCommands().filter(({ source }) => source !== "extension");
  const isKnown = known.some((command) => command.name === name);
  if (name?.startsWith("skill:") && !isKnown) {
    const skills = known.flatMap((command) => (command.source === "skill" ? [`/${command.name}`] : []));
    return new Refusal(
      "unknown_skill",
      `There is no /${clip(name, 80)}. The skills are: ${nameList(skills) || "none"}.`,
    );
  }
  // Pi ends a skill's name only at a space.
  const expanded = isKnown ? await expandPrompt(pi, typed.replace(/^(\S+)(?=[\t\r\n])/, "$1 ")) : typed;
  if (expanded === undefined) return new Refusal("not_expanded", `Pi did not expand /${name}. Paste its text instead.`);
  const objective = attached.trim() ? `${expanded}\n\n${attached.trim()}`.trim() : expanded;
  return { objective, title: objective === typed ? undefined : typed || undefined };
}
