import type { Api, Context, Message, Model, SimpleStreamOptions } from "@earendil-works/pi-ai";
import type { ExtensionAPI, McpServerEntry, Skill } from "@earendil-works/pi-coding-agent";
import type { LaunchEvent } from "../../machines/thread/decide-launch.ts";
import type { DesiredState } from "../../machines/wanted.ts";
import type { Report, ThinkingLevel } from "../../reducers/thread/events.ts";
import type { ProviderEvent } from "../guards/events.ts";
import type { ProviderHooks } from "../guards/provider-hooks.ts";
import type { GuardedCall, GuardedResult } from "../guards/tool-guards.ts";
import type { Hooks } from "../hooks/hook.ts";
import type { Charge } from "../log/store.ts";
import type { CacheSharing } from "../providers/share-cache.ts";
import type { NoticeLevel } from "../session/user.ts";
import type { Settings } from "../settings/schema.ts";

/** Raise this with any change below. After a reload, hosts that speak another version are let go. */
export const PROTOCOL_VERSION = 3;

/** Enough to load ahead of time what a child will need. */
export interface HostConfig {
  trusted: boolean;
  model: Model<Api>;
  /** Only the parent can reach this model. */
  relay: boolean;
  piSettings: ReturnType<ExtensionAPI["getSettings"]>;
}

/** What Pi puts in a system prompt, as the parent has it. */
export interface Resources {
  skills: Skill[];
  contextFiles: Array<{ path: string; content: string }>;
  systemPrompt?: string;
  appended: string[];
}

export interface Launch extends HostConfig {
  launchId: string;
  threadId: string;
  goalId?: string;
  cwd: string;
  transcript: string;
  /** The attempts before this one. It continues the last that has a file, up to the first message that this branch did not send. */
  earlier?: { transcripts: readonly string[]; steerIds: readonly string[] };
  /** The parent's conversation, for `context: "fork"`. */
  inherited?: Message[];
  task: string;
  resources: Resources;
  tools: string[];
  writingTools: string[];
  extensions: string[];
  /** The values of the extensions' command-line flags. */
  flags: Array<[string, boolean | string]>;
  /** Absent unless the parent's guards apply. Its own instances of `extensions` then take the place of the child's. */
  guards?: { extensions: string[]; providerEvents: ProviderEvent[] };
  mcpServers: McpServerEntry[];
  hooks: Hooks | undefined;
  thinking: ThinkingLevel;
  /** `checkout` must be left alone, `copies` come from there, and `setup` is a command to run in a new folder. */
  worktree?: { root: string; checkout: string; copies: string[]; uncommitted: string[]; setup?: string };
  /** Whether the parent wants to hear of each write, before and after. */
  isRecorded: boolean;
  /** Absolute paths that earlier launches of this attempt have changed. */
  changedFiles: string[];
  limits: { turns?: number; tokens?: number; cost?: number };
  /** What earlier launches of this attempt have used. */
  used: { turns: number; tokens: number; cost: number };
  notes: Settings["threads"]["progress"];
  maxReportChars: number;
  hasUI: boolean;
  desired: DesiredState;
}

/** What a running child is doing. It lives in memory and is never logged. */
export interface Progress {
  /** The tool call in flight, or empty while the model works. */
  activity: string;
  calls: string[];
  /** The end of its latest message, and whether that is still streaming. */
  text: string;
  streaming: boolean;
  /** The end of what the call in flight has printed. */
  output: string;
  /** How much of its model's window the conversation fills, from 0 to 1. */
  contextUsed: number;
  /** Absolute paths that it has changed. */
  files: string[];
}

/** What a host writes beside the transcript when a launch ends, in case the parent is not there to hear it. */
export interface SavedOutcome {
  /** Present if the child finished. */
  report?: Report;
  /** The messages that it had read. */
  steerIds: string[];
  turnsBefore: number;
  charges: Charge[];
}

export const savedOutcomeFile = (transcript: string): string => `${transcript}.end`;

/** Holds the whole report when the log has only its first page. */
export const reportFile = (transcript: string): string => `${transcript}.report`;

/** What only the parent can do for a child. */
export type ParentRequest =
  | {
      kind: "model";
      provider: string;
      id: string;
      context: Context;
      options: SimpleStreamOptions;
      sharing?: CacheSharing;
    }
  /** Answered with whether this fork is the first of its siblings. The others are answered when it has filled the cache. */
  | { kind: "fillCache"; key: string }
  /** A tool is about to write: anywhere, or to `path` alone. */
  | { kind: "write"; spanId: string; path?: string }
  /** It is answered at once, by a parent that is running, with the provider hooks that it has. */
  | { kind: "mayRequest" }
  | { kind: "call"; call: GuardedCall }
  | { kind: "result"; call: GuardedCall; result: GuardedResult; cwd?: string }
  /** Answered with `{value}` or `{error}`. */
  | { kind: "providerHook"; hook: keyof ProviderHooks; value: unknown }
  | { kind: "select"; title: string; options: string[] }
  | { kind: "confirm" | "input"; title: string; text: string };

export type ToHost =
  | { type: "warm"; config: HostConfig }
  | { type: "launch"; launch: Launch }
  | { type: "desired"; launchId: string; desired: DesiredState }
  | { type: "answer"; requestId: number; value: unknown }
  | { type: "ping" };

export type FromHost =
  | { type: "event"; launchId: string; event: LaunchEvent }
  | { type: "progress"; launchId: string; progress: Progress }
  | { type: "charge"; threadId: string; goalId?: string; charge: Charge }
  | { type: "notice"; threadId: string; text: string; level: NoticeLevel }
  | { type: "request"; requestId: number; threadId: string; request: ParentRequest }
  | { type: "wrote"; spanId: string; leftJob: boolean }
  | { type: "cacheFilled"; key: string }
  | { type: "withdraw"; requestId: number }
  /** The process groups that children have started and that still have members. */
  | { type: "groups"; pids: number[] }
  | { type: "pong" };

/** The variable that holds the name of the variable which marks a host and all that it starts. */
export const HOST_MARK = "WEFT_HOST_MARK";
