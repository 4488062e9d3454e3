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
    help: "task, or tasks (parallel), or chain (in order; {previous} = prior report). Give agent (a role), or system_prompt and tools; default is read-only. A thread sees only its task unless context is fork. Writers take turns unless isolation is worktree. wait:true returns the reports",
    command: { first: "agent", rest: "task", usage: "<role> <task>" },
  },
  list: { fields: [], help: "takes nothing", command: { usage: "" } },
  inspect: { fields: ["threadId"], command: { first: "threadId", usage: "<thread>" }, offers: "any" },
  wait: {
    fields: ["threadId", "all", "timeoutMs"],
    help: "timeoutMs ends only the wait",
    command: { first: "threadId", rest: "timeoutMs", usage: "[<thread>] [ms]" },
    offers: "open",
  },
  steer: {
    fields: ["threadId", "message"],
    help: "message; also answers a question",
    command: { first: "threadId", rest: "message", usage: "<thread> <message>" },
    offers: "open",
  },
  interrupt: {
    fields: ["threadId", "all", "force"],
    help: "force kills",
    command: { first: "threadId", usage: "<thread | all> [--force]" },
    offers: "open",
  },
  collect: {
    fields: ["threadId", "all", "offset"],
    help: "re-read a report, from offset",
    command: { first: "threadId", rest: "offset", usage: "<thread | all> [offset]" },
    offers: "finished",
  },
  resume: {
    fields: ["threadId", "all", "wait", "timeoutMs", "task", "model"],
    help: "continue a finished thread; optional task, model",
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
    help: "applies a worktree to the files, uncommitted; with branch, makes that new branch instead",
    command: { first: "threadId", usage: "<thread> [--branch <name>]" },
    offers: "mergeable",
  },
  close: {
    fields: ["threadId", "all"],
    help: "dismiss",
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

function objectSchema(fields: Record<string, FieldKind>): object {
  const listed = Object.entries(fields).filter(([key]) => !UNLISTED.includes(key));
  return { type: "object", properties: Object.fromEntries(listed.map(([key, kind]) => [key, schemaOf(kind)])) };
}

/** One flat object with typed fields and string enums: several providers reject anything richer. */
export const requestSchema = (): object => objectSchema({ action: ACTION_NAMES, ...FIELDS });

export function toolDescription(): string {
  const targetOf = (action: ActionName): string =>
    (["all", "threadId"] as const).find((field) => specOf(action).fields.includes(field)) ?? "none";
  const { none = [], threadId = [], all = [] } = Object.groupBy(ACTION_NAMES, targetOf);
  const listed = (actions: ActionName[]): string =>
    actions.map((action) => (specOf(action).help ? `${action} (${specOf(action).help})` : action)).join("; ");
  return [
    "Run child agents (threads). They work in the background and their reports wake you: end your turn rather than poll.",
    ...none.map((action) => `${action}: ${specOf(action).help}.`),
    `With threadId (id or name): ${listed(threadId)}.`,
    `With threadId or all:true: ${listed(all)}.`,
  ].join("\n");
}
