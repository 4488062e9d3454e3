import { getSupportedThinkingLevels } from "@earendil-works/pi-ai";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { withoutControls } from "../../effects/os/text.ts";
import { usableRoles } from "../../effects/roles/choose-role.ts";
import { isFinished, isOpen, type Thread } from "../../machines/state.ts";
import type { Checkpoint } from "../../reducers/checkpoint/reduce.ts";
import { oneLine, plural } from "../../reducers/text.ts";
import type { ActionSpec } from "../tools/thread-schema.ts";
import { ACTION_NAMES, specOf } from "../tools/thread-schema.ts";
import { authorOf } from "../views/changes-text.ts";
import { GOAL_FLAGS, GOAL_VERBS } from "./goal-arguments.ts";
import type { CommandContext } from "./handler.ts";
import { WEFT_ACTIONS } from "./weft.ts";

type Choice = [word: string, description?: string];

const OFFERS: Record<NonNullable<ActionSpec["offers"]>, (thread: Thread) => boolean> = {
  any: () => true,
  open: isOpen,
  finished: isFinished,
  writers: ({ spec }) => spec.access === "write",
  mergeable: (thread) => !isOpen(thread) && thread.spec.worktreeId !== undefined,
};

function threadChoices({ session, loader }: CommandContext, [verb, ...rest]: string[], current: string): Choice[] {
  const action = ACTION_NAMES.find((one) => one === verb);
  // A host takes about as long to start as a role and a task take to type.
  if (action === "spawn" || action === "resume") session.lifetime.guard(() => loader.warm())();
  if (verb === undefined) return ACTION_NAMES.map((word) => [word]);
  if (!action) return [];
  if (rest.length > 0)
    return rest.length === 1 && specOf(action).fields.includes("branch") && current.startsWith("-")
      ? [["--branch", "As a new branch"]]
      : [];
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

function checkpointChoices({ loader }: CommandContext, verb: "diff" | "undo", current: string): Choice[] {
  const state = loader.runtime?.store.state;
  if (current.startsWith("-")) return verb === "undo" ? [["--yes", "Without asking"]] : [];
  if (!state) return [];
  const describe = (one: Checkpoint): Choice => [
    String(one.number),
    `${authorOf(one, state)}, ${plural(one.files, "file")}`,
  ];
  return [
    ["start", "The goal's start"],
    ["passing", "The latest passing check"],
    ...state.checkpoints.toReversed().map(describe),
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
      return threadChoices(context, before, current);
    case "weft":
      if (before[0] === "diff" || before[0] === "undo") return checkpointChoices(context, before[0], current);
      return before[0] === "threads"
        ? threadChoices(context, before.slice(1), current)
        : words(Object.keys(WEFT_ACTIONS));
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
