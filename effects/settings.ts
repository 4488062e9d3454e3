import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { lazy } from "./lazy.ts";

export interface RoleOverride {
  disabled?: boolean;
  model?: string;
  fallbackModels?: string[];
  thinking?: string;
  tools?: string[];
  timeoutMs?: number;
}

export interface ProgressSettings {
  afterMs: number;
  afterTokens: number;
  minTurns: number;
  cooldownMs: number;
}

export interface ThreadSettings {
  delegation: "auto" | "when-asked" | "off";
  maxConcurrency: number;
  maxTasksPerCall: number;
  maxQueued: number;
  deadlineMs: number;
  stopGraceMs: number;
  maxTokens?: number;
  maxCost?: number;
  roleDirs: string[];
  worktreeSetup?: string;
  defaultModel?: string;
  fallbackModels: string[];
  allowedModels?: string[];
  allowExpensiveModels: boolean;
  defaultTools?: string[];
  inheritToolLimits: boolean;
  extensions: string[];
  /** Tool name → the extension that provides it. */
  toolExtensions: Record<string, string>;
  reportBatchMs: number;
  maxReportChars: number;
  maxBatchBytes: number;
  progress: ProgressSettings | false;
  roles: Record<string, RoleOverride>;
}

export interface Settings {
  goal: { verifyTimeoutMs: number; dialogTimeoutMs: number };
  threads: ThreadSettings;
  compaction: { percentLeft: number };
  ui: Record<"header" | "theme" | "activity" | "editor" | "footer" | "widget", boolean> & { panelKey: string | false };
  concise: boolean;
  question: boolean;
  /** Wrong or unknown keys, each as a sentence that names it. Such a key keeps its default. */
  problems: string[];
  /** The problems that concern a restriction on threads. While there is one, spawns are refused. */
  brokenRestrictions: string[];
}

const MINUTE_MS = 60_000;

export const DEFAULT_SETTINGS: Settings = {
  goal: { verifyTimeoutMs: 60 * MINUTE_MS, dialogTimeoutMs: 10 * MINUTE_MS },
  threads: {
    delegation: "auto",
    maxConcurrency: 8,
    maxTasksPerCall: 32,
    maxQueued: 256,
    deadlineMs: 30 * MINUTE_MS,
    stopGraceMs: 2 * MINUTE_MS,
    roleDirs: [],
    fallbackModels: [],
    allowExpensiveModels: false,
    inheritToolLimits: true,
    extensions: [],
    toolExtensions: {},
    reportBatchMs: 300,
    maxReportChars: 12_000,
    maxBatchBytes: 40_000,
    progress: { afterMs: MINUTE_MS, afterTokens: 30_000, minTurns: 5, cooldownMs: 5 * MINUTE_MS },
    roles: {},
  },
  compaction: { percentLeft: 30 },
  ui: { header: true, theme: true, activity: true, editor: true, footer: true, widget: true, panelKey: "ctrl+shift+s" },
  concise: true,
  question: true,
  problems: [],
  brokenRestrictions: [],
};

const loadParser = lazy(() => import("./parse-settings.ts"));

/** Reads the `weft` key of Pi's merged settings. Without one, the parser is never loaded. */
export async function readSettings(pi: ExtensionAPI): Promise<Settings> {
  const written: unknown = Object.entries(pi.getSettings()).find(([key]) => key.toLowerCase() === "weft")?.[1];
  return written === undefined ? DEFAULT_SETTINGS : (await loadParser()).parseSettings(written, DEFAULT_SETTINGS);
}
