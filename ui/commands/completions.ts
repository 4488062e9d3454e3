import { getSupportedThinkingLevels } from "@earendil-works/pi-ai";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { withoutControls } from "../../effects/os/text.ts";
import { usableRoles } from "../../effects/roles/role-list.ts";
import { isFinished, isOpen, type Thread } from "../../machines/state.ts";
import { oneLine } from "../../reducers/text.ts";
import type { ActionSpec } from "../tools/thread-schema.ts";
import { ACTION_NAMES, specOf } from "../tools/thread-schema.ts";
import { GOAL_FLAGS, GOAL_VERBS } from "./goal-arguments.ts";
import type { CommandContext } from "./handler.ts";
import { WEFT_ACTIONS } from "./weft.ts";

type Choice = [word: string, description?: string];

const OFFERS: Record<NonNullable<ActionSpec["offers"]>, (thread: Thread) => boolean> = {
  any: () => true,
  open: isOpen,
  finished: isFinished,
  mergeable: (thread) => isFinished(thread) && thread.spec.worktreeId !== undefined,
};

function threadChoices({ session, loader }: CommandContext, [verb, ...rest]: string[]): Choice[] {
  const action = ACTION_NAMES.find((one) => one === verb);
  // A host takes about as long to start as a role and a task take to type.
  if (action === "spawn" || action === "resume") session.lifetime.guard(() => loader.warm())();
  if (verb === undefined) return ACTION_NAMES.map((word) => [word]);
  if (!action || rest.length > 0) return [];
  const { offers, fields, command } = specOf(action);
  if (command.first === "agent") return usableRoles(session).map(({ name, description }) => [name, description]);
  const threads = offers ? [...(loader.runtime?.store.state.threads.values() ?? [])].filter(OFFERS[offers]) : [];
  return [
    ...threads
      .reverse()
      .map(({ id, name, status, task }): Choice => [/\s/.test(name) ? id : name, `${status}: ${task}`]),
    ...(fields.includes("all") ? [["all"] satisfies Choice] : []),
  ];
}

function choicesFor(context: CommandContext, command: string, before: string[], current: string): Choice[] {
  const words = (list: readonly string[]): Choice[] => (before.length === 0 ? list.map((word) => [word]) : []);
  const { model } = context.session.ctx;
  switch (command) {
    case "goal":
      return current.startsWith("-")
        ? GOAL_FLAGS.map(({ flag, meaning }) => [`--${flag}`, meaning])
        : words(GOAL_VERBS);
    case "subagents":
      return threadChoices(context, before);
    case "weft":
      return before[0] === "threads" ? threadChoices(context, before.slice(1)) : words(Object.keys(WEFT_ACTIONS));
    case "variants":
      return words(model ? getSupportedThinkingLevels(model) : []);
    default:
      return [];
  }
}

/** Completes the last word of a command's arguments. A word that is whole already offers nothing, so Enter submits. */
export function complete(context: CommandContext, command: string, typed: string): AutocompleteItem[] | null {
  const before = typed.trimStart().split(/\s+/);
  const current = before.pop() ?? "";
  const choices = choicesFor(
    context,
    command,
    before.filter((word) => word !== "--json"),
    current,
  );
  if (choices.some(([word]) => word === current)) return null;
  const items = choices
    .filter(([word]) => word.toLowerCase().startsWith(current.toLowerCase()))
    .slice(0, 50)
    .map(([word, description]) => ({
      value: typed.slice(0, typed.length - current.length) + word,
      label: withoutControls(word),
      description: description && withoutControls(oneLine(description, 80)),
    }));
  return items.length > 0 ? items : null;
}
