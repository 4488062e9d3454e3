import { getSupportedThinkingLevels } from "@earendil-works/pi-ai";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { usableRoles } from "../effects/roles/role-list.ts";
import { withoutControls } from "../effects/session.ts";
import { isFinished, isOpen, type Thread } from "../machines/state.ts";
import { oneLine } from "../reducers/text.ts";
import type { Weft } from "./weft.ts";

type Choice = [word: string, description?: string];

const LIMIT_OPTIONS: Choice[] = [
  ["--verify", "A command that must succeed"],
  ["--review", "A reviewer must agree"],
  ["--max-cost", "Dollars"],
  ["--max-tokens", "Such as 2m"],
  ["--max-turns"],
  ["--max-time", "Such as 8h"],
];

/** Which threads each verb applies to. */
const THREAD_VERBS = new Map<string, (thread: Thread) => boolean>([
  ["list", () => false],
  ["spawn", () => false],
  ["inspect", () => true],
  ["wait", isOpen],
  ["steer", isOpen],
  ["interrupt", isOpen],
  ["collect", isFinished],
  ["resume", isFinished],
  ["merge", (thread) => isFinished(thread) && thread.spec.worktreeId !== undefined],
  ["close", isFinished],
]);

function threadChoices(weft: Weft, [verb, ...rest]: string[]): Choice[] {
  if (verb === undefined) return [...THREAD_VERBS.keys()].map((word) => [word]);
  if (rest.length > 0) return [];
  if (verb === "spawn") return usableRoles(weft.session).map(({ name, description }) => [name, description]);
  const threads = [...(weft.runtime?.store.state.threads.values() ?? [])].filter(
    THREAD_VERBS.get(verb) ?? (() => false),
  );
  const all: Choice[] = ["interrupt", "collect", "resume", "close"].includes(verb) ? [["all"]] : [];
  return [
    ...threads
      .reverse()
      .map(({ id, name, status, task }): Choice => [/\s/.test(name) ? id : name, `${status}: ${task}`]),
    ...all,
  ];
}

function choicesFor(weft: Weft, command: string, before: string[], current: string): Choice[] {
  const words = (...list: string[]): Choice[] => (before.length === 0 ? list.map((word) => [word]) : []);
  const { model } = weft.session.ctx;
  switch (command) {
    case "goal":
      return current.startsWith("-") ? [...LIMIT_OPTIONS, ["--replace"]] : words("pause", "resume", "edit", "clear");
    case "subagents":
      return threadChoices(weft, before);
    case "weft":
      return before[0] === "threads"
        ? threadChoices(weft, before.slice(1))
        : words("log", "state", "doctor", "prune", "threads");
    case "variants":
      return words(...(model ? getSupportedThinkingLevels(model) : []));
    default:
      return [];
  }
}

/** Completes the last word of a command's arguments. A word that is whole already offers nothing, so Enter submits. */
export function complete(weft: Weft, command: string, typed: string): AutocompleteItem[] | null {
  const before = typed.trimStart().split(/\s+/);
  const current = before.pop() ?? "";
  const choices = choicesFor(
    weft,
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
