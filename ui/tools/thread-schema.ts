// The thread tool's fields and actions, declared once. The request's type, the schema and description that the model
// gets, the cleaning of its calls, and the parsing, usage and completion of `/subagents` all follow from here.

/** `prose` keeps its white space. A list of words is a choice among them. */
export type FieldKind = "text" | "prose" | "flag" | "amount" | "names" | "items" | readonly string[];

/** What describes one thread. */
const ITEM_FIELDS = {
  task: "prose",
  agent: "text",
  name: "text",
  label: "text",
  system_prompt: "prose",
  tools: "names",
  cwd: "text",
  model: "text",
  thinking: "text",
  isolation: ["none", "worktree"],
  context: ["fresh", "fork"],
  maxRuntimeMs: "amount",
  turnBudget: "amount",
} as const satisfies Record<string, FieldKind>;

export const FIELDS = {
  ...ITEM_FIELDS,
  tasks: "items",
  chain: "items",
  wait: "flag",
  threadId: "text",
  all: "flag",
  message: "prose",
  timeoutMs: "amount",
  force: "flag",
  offset: "amount",
  branch: "text",
  agentScope: ["user", "project", "both"],
  writerConcurrency: "amount",
} as const satisfies Record<string, FieldKind>;

export type Field = keyof typeof FIELDS;

/** What the model is told of each field. The items of `tasks` and `chain` have the same fields, and go without. */
const MEANINGS: Partial<Record<Field, string>> = {
  task: "Full brief: aim, paths, what to report",
  agent: "A role; none = read-only",
  name: "Its threadId",
  system_prompt: "Adds to the role",
  tools: "Only these",
  cwd: "Folder",
  model: "Default: yours",
  thinking: "Level",
  isolation: "worktree: a copy, with uncommitted work and node_modules, to merge after. Else writers take turns",
  context: "fork: it also sees this chat",
  maxRuntimeMs: "Readers only",
  tasks: "In parallel",
  chain: "In order; {previous} = prior report",
  wait: "Block for reports",
  threadId: "Name or id",
  all: "All threads",
  message: "Text",
  timeoutMs: "Ends only the wait",
  force: "Kill mid-tool",
  offset: "Page start",
  branch: "Merge into a new branch",
};

/** Other extensions' spellings. They are understood, and not offered. */
const UNLISTED: readonly string[] = ["label", "turnBudget", "agentScope", "writerConcurrency"] satisfies Field[];

export interface ActionSpec {
  /** All other fields are filler, and are dropped. */
  fields: readonly Field[];
  /** What the model is told besides the name. Every byte is paid for on every request. */
  help?: string;
  /** How `/subagents` takes it: the field of the first word and of the rest, and how to show that. */
  command: { first?: Field; rest?: Field; usage: string };
  /** The threads that completion offers. */
  offers?: "any" | "open" | "finished" | "writers" | "mergeable";
}

export const ITEM_KEYS = Object.keys(ITEM_FIELDS) as Field[];

export const ACTIONS = {
  spawn: {
    fields: [...ITEM_KEYS, "tasks", "chain", "wait", "timeoutMs", "agentScope", "writerConcurrency"],
    help: "one of task, tasks, chain",
    command: { first: "agent", rest: "task", usage: "<role> <task>" },
  },
  list: { fields: [], help: "all", command: { usage: "" } },
  roles: { fields: ["message", "offset"], help: "find by message", command: { rest: "message", usage: "[<words>]" } },
  inspect: { fields: ["threadId"], command: { first: "threadId", usage: "<thread>" }, offers: "any" },
  wait: {
    fields: ["threadId", "all", "timeoutMs"],
    command: { first: "threadId", rest: "timeoutMs", usage: "[<thread>] [ms]" },
    offers: "open",
  },
  steer: {
    fields: ["threadId", "message"],
    help: "also answers a question",
    command: { first: "threadId", rest: "message", usage: "<thread> <message>" },
    offers: "open",
  },
  interrupt: {
    fields: ["threadId", "all", "force"],
    command: { first: "threadId", usage: "<thread | all> [--force]" },
    offers: "open",
  },
  collect: {
    fields: ["threadId", "all", "offset"],
    help: "re-read a report",
    command: { first: "threadId", rest: "offset", usage: "<thread | all> [offset]" },
    offers: "finished",
  },
  resume: {
    fields: ["threadId", "all", "wait", "timeoutMs", "task", "model"],
    help: "an ended thread; optional task, model",
    command: { first: "threadId", rest: "task", usage: "<thread | all> [task]" },
    offers: "finished",
  },
  diff: {
    fields: ["threadId", "offset"],
    help: "a writer's changes",
    command: { first: "threadId", rest: "offset", usage: "<thread> [offset]" },
    offers: "writers",
  },
  merge: {
    fields: ["threadId", "branch"],
    help: "applies a worktree to your files, commits nothing",
    command: { first: "threadId", usage: "<thread> [--branch <name>]" },
    offers: "mergeable",
  },
  close: {
    fields: ["threadId", "all"],
    help: "drops the report; keeps unmerged work",
    command: { first: "threadId", usage: "<thread | all>" },
    offers: "finished",
  },
} satisfies Record<string, ActionSpec>;

export type ActionName = keyof typeof ACTIONS;
export const ACTION_NAMES = Object.keys(ACTIONS) as ActionName[];
export const specOf = (action: ActionName): ActionSpec => ACTIONS[action];

interface Values {
  text: string;
  prose: string;
  flag: boolean;
  amount: number;
  names: string[];
  items: Array<FieldValues<typeof ITEM_FIELDS>>;
}

type FieldValues<Table> = {
  -readonly [Key in keyof Table]?: Table[Key] extends keyof Values
    ? Values[Table[Key]]
    : Table[Key][number & keyof Table[Key]];
};

/** A call to the thread tool, cleaned. Commands and the panel make the same. */
export type ThreadRequest = FieldValues<typeof FIELDS> & { action: ActionName };

function schemaOf(kind: FieldKind): object {
  if (typeof kind !== "string") return { type: "string", enum: kind };
  if (kind === "items") return { type: "array", items: objectSchema(ITEM_FIELDS) };
  if (kind === "names") return { type: "array", items: { type: "string" } };
  return { type: { text: "string", prose: "string", flag: "boolean", amount: "number" }[kind] };
}

function objectSchema(fields: Record<string, FieldKind>, meanings: Partial<Record<string, string>> = {}): object {
  const listed = Object.entries(fields).filter(([key]) => !UNLISTED.includes(key));
  return {
    type: "object",
    properties: Object.fromEntries(
      listed.map(([key, kind]) => [key, { ...schemaOf(kind), ...(meanings[key] && { description: meanings[key] }) }]),
    ),
  };
}

/** One flat object with typed fields and string enums: several providers reject anything richer. */
export const requestSchema = (): object => objectSchema({ action: ACTION_NAMES, ...FIELDS }, MEANINGS);

export function toolDescription(): string {
  const targetOf = (action: ActionName): string =>
    (["all", "threadId"] as const).find((field) => specOf(action).fields.includes(field)) ?? "none";
  const { none = [], threadId = [], all = [] } = Object.groupBy(ACTION_NAMES, targetOf);
  const listed = (actions: ActionName[]): string =>
    actions.map((action) => (specOf(action).help ? `${action} (${specOf(action).help})` : action)).join("; ");
  return [
    "Run child agents (threads) in the background. Their reports wake you: end your turn, do not poll.",
    ...none.map((action) => `${action}: ${specOf(action).help}.`),
    `With threadId: ${listed(threadId)}.`,
    `With threadId or all:true: ${listed(all)}.`,
  ].join("\n");
}
