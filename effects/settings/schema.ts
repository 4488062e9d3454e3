// Every setting, declared once. Its type, its default, the parser's errors and the table in docs/settings.md follow.

/** One key. It is plain data, since this file is loaded at every start and the parser only when there are settings. */
export interface Setting<Value = unknown> {
  readonly kind: Kind;
  readonly default: Value;
  readonly meaning: string;
  /** Its default allows more than the user may have meant to, so a mistake in it stops all spawns. */
  readonly restricts?: true;
}

interface Kinds {
  flag: boolean;
  text: string;
  list: string[];
  count: number;
  countOrZero: number;
  durationMs: number;
  amount: number;
  percent: number;
  key: string | false;
}

/** A list of words is a choice among them. */
export type Kind = keyof Kinds | readonly string[];

/** The key `*` stands for any name. */
export interface Group {
  readonly [key: string]: Setting | Group;
}

type ValueOf<Of extends Kind> = Of extends keyof Kinds ? Kinds[Of] : Of[number];

const setting = <const Of extends Kind>(kind: Of, value: ValueOf<Of>, meaning: string): Setting<ValueOf<Of>> => ({
  kind,
  default: value,
  meaning,
});

const unset = <const Of extends Kind>(kind: Of, meaning: string): Setting<ValueOf<Of> | undefined> => ({
  kind,
  default: undefined,
  meaning,
});

const restriction = <Value>(key: Setting<Value>): Setting<Value> => ({ ...key, restricts: true });

const MINUTE_MS = 60_000;

export const SETTINGS = {
  goal: {
    verifyTimeoutMs: setting(
      "durationMs",
      60 * MINUTE_MS,
      "How long `--verify`, or one run of a score's command, may take",
    ),
    plateauTrials: setting("count", 15, "Trials in a row without a gain that end a [goal with a score](scores.md)"),
    dialogTimeoutMs: setting("durationMs", 10 * MINUTE_MS, "When a dialog expires during a goal"),
    checkpoints: setting("flag", true, "Keeps a [record of the files](files.md), for diff and undo"),
    limits: {
      cost: unset("amount", "`--max-cost` for every goal that names none"),
      tokens: unset("count", "Likewise `--max-tokens`"),
      turns: unset("count", "Likewise `--max-turns`"),
      timeMs: unset("count", "Likewise `--max-time`, in milliseconds"),
    },
  },
  threads: {
    delegation: restriction(
      setting(
        ["auto", "when-asked", "off"],
        "auto",
        '`"when-asked"` tells the model to wait for your word; `"off"` removes the tool',
      ),
    ),
    maxConcurrency: setting("count", 8, "Threads that run at once"),
    maxTasksPerCall: setting("count", 32, "Threads that one call may spawn"),
    maxQueued: setting("count", 256, "Threads that may wait for their turn"),
    deadlineMs: setting("durationMs", 30 * MINUTE_MS, "Working time of one attempt"),
    stopGraceMs: setting("durationMs", 2 * MINUTE_MS, "When a tool that holds up a stop is reported"),
    maxTokens: restriction(unset("count", "The most tokens for one attempt")),
    maxCost: restriction(unset("amount", "The most dollars for one attempt")),
    roleDirs: setting("list", [], "More folders of roles"),
    worktreeSetup: unset("text", "A command to run in each new worktree, in place of copying `node_modules`"),
    defaultModel: unset("text", "The [model](roles.md#models) of threads, in place of the parent's"),
    fallbackModels: setting("list", [], "Models that take over, in this order, when one fails"),
    allowedModels: restriction(
      unset("list", "Only these: globs over `provider/id`, or over the id if they have no slash. `!` excludes"),
    ),
    allowExpensiveModels: setting("flag", false, "Skips the question about dearer models"),
    defaultTools: restriction(
      unset("list", "In place of the read-only set, for a thread with neither role nor `tools`"),
    ),
    inheritToolLimits: setting("flag", true, "Withholds writing tools that the parent is denied"),
    inheritGuards: setting(
      "flag",
      true,
      "Threads pass your extensions' [guards and provider hooks](security.md#threads)",
    ),
    extensions: setting("list", [], "Extensions that every child loads"),
    toolExtensions: { "*": unset("text", "The extension that provides this tool, if the parent has not loaded it") },
    reportBatchMs: setting("countOrZero", 300, "How long a report waits for others while threads still run"),
    maxReportChars: setting("count", 12_000, "One page of a report"),
    maxBatchBytes: setting("count", 40_000, "All reports in one message, shared fairly"),
    progress: {
      enabled: setting("flag", true, 'Whether children are asked for notes. `"progress": false` says the same'),
      afterMs: setting("countOrZero", MINUTE_MS, "A child is asked for a note after this long"),
      afterTokens: setting("countOrZero", 30_000, "Or after this many tokens"),
      minTurns: setting("countOrZero", 5, "But not before this many responses"),
      cooldownMs: setting("countOrZero", 5 * MINUTE_MS, "And not again for this long"),
    },
    roles: {
      "*": {
        disabled: restriction(unset("flag", "Turns the role off, or on")),
        model: restriction(unset("text", "Replaces the role's `model`")),
        fallbackModels: unset("list", "Replaces its `fallbackModels`"),
        thinking: unset(
          ["inherit", "off", "minimal", "low", "medium", "high", "xhigh", "max"],
          "Replaces its `thinking`",
        ),
        tools: restriction(unset("list", "Replaces its `tools`")),
        timeoutMs: unset("durationMs", "Replaces its deadline"),
      },
    },
  },
  compaction: {
    percentLeft: setting("percent", 30, "When Weft [compacts](everyday.md#compaction). 0 leaves it to Pi"),
  },
  ui: {
    header: setting("flag", true, "The [terminal's](terminal.md) opening card"),
    theme: setting("flag", true, "The dark theme"),
    activity: setting("flag", true, "The spark and verb of a run"),
    editor: setting("flag", true, "The framed editor"),
    footer: setting("flag", true, "The footer"),
    card: setting("flag", true, "The goal's card"),
    widget: setting("flag", true, "The threads' counts and live rows"),
    failures: setting("flag", true, "The mark under a failed call"),
    notify: setting("flag", true, "The bell, notification, title and status when a goal ends or needs you"),
    panelKey: setting("key", "ctrl+shift+s", "Opens the panel. `false` for no key"),
  },
  concise: setting("flag", true, "Asks the model for short replies"),
  question: setting("flag", true, "The [`question` tool](everyday.md#questions)"),
} satisfies Group;

type Values<Node> =
  Node extends Setting<infer Value>
    ? Value
    : Node extends { "*": infer Each }
      ? Record<string, NonNullable<Values<Each>>>
      : { [Key in keyof Node]: Values<Node[Key]> };

export type Settings = Values<typeof SETTINGS> & {
  /** Wrong or unknown keys, each as a sentence that names it. Such a key keeps its default. */
  problems: string[];
  /** The problems that concern a restriction on threads. While there is one, spawns are refused. */
  brokenRestrictions: string[];
  /** Those that concern `goal.limits`. While there is one, goals are refused. */
  brokenLimits: string[];
};

export type RoleOverride = Partial<Settings["threads"]["roles"][string]>;

export const isSetting = (node: Setting | Group): node is Setting => "meaning" in node;

/** A key without a default is left out. */
export function defaultsOf(node: Setting | Group): unknown {
  if (isSetting(node)) return node.default;
  const named = Object.entries(node).map(([key, inner]) => [key, key === "*" ? undefined : defaultsOf(inner)]);
  return Object.fromEntries(named.filter(([, value]) => value !== undefined));
}

export const DEFAULT_SETTINGS = {
  ...Object(defaultsOf(SETTINGS)),
  problems: [],
  brokenRestrictions: [],
  brokenLimits: [],
} as Settings;
