/** Every bound that is not a setting. docs/settings.md lists the ones that users can meet. */
export const LIMITS = {
  objectiveChars: 200_000,
  taskChars: 200_000,
  nameChars: 64,
  evidenceChars: 8_000,
  notesChars: 4_000,
  /** What is restated after a compaction, besides the objective. */
  pinnedChars: 16_000,
  causeChars: 2_000,
  noteChars: 300,
  ideaChars: 120,
  listedTrials: 30,
  /** The most that is kept of one report; the log holds only its first page. */
  reportChars: 1_000_000,
  checkOutputChars: 8_000,
  checkLogBytes: 20 * 1024 ** 2,
  reviewDiffChars: 60_000,
  listedFiles: 200,
  /** Past the first two, a checkout is not recorded; past the third, an untracked file is not. */
  recordedFiles: 300_000,
  untrackedBytes: 1024 ** 3,
  recordedFileBytes: 10 * 1024 ** 2,
  /** A copy into a worktree is skipped if it would leave less. */
  freeDiskBytes: 2 * 1024 ** 3,
  listedDoneThreads: 50,
  pendingSteers: 20,
  blockerTurns: 3,
  stallTurns: 3,
  /** While threads run, since pausing would stop them. */
  stallTurnsWithThreads: 10,
  /** Responses since the last progress that only repeat calls made since then. */
  repeatedResponses: 6,
  /** Responses in a row whose calls all fail, repeat or only look. */
  fruitlessResponses: 20,
  /** Changes of the same size in a row, with no other progress between them. */
  repeatedChanges: 20,
  /** A turn or a response that spends this long in tools or waiting is patience. */
  patientMs: 10_000,
  /** From this many on, patient turns are spaced out; at the second count, or after that time, they are a stall. */
  unspacedTurns: 5,
  patientTurns: 20,
  patienceMs: 12 * 60 * 60_000,
  spacingFirstMs: 10_000,
  spacingMaxMs: 15 * 60_000,
  goalWaitMs: 60 * 60_000,
  goalWaitMaxMs: 12 * 60 * 60_000,
  pollFirstMs: 2_000,
  pollMaxMs: 60_000,
  pollTimeoutMs: 60_000,
  pollCommandChars: 8_000,
  /** For files that have not changed. */
  verdicts: 2,
  keptObjections: 3,
  /** The share of a goal's limit at which the model is told. */
  nearLimitShare: 0.8,
  rememberedCalls: 512,
  backOffFirstMs: 10_000,
  backOffMaxMs: 15 * 60_000,
  /** How long an outage is waited out: one that states no end, and one that does, such as a weekly limit. */
  backOffTotalMs: 12 * 60 * 60_000,
  statedBackOffTotalMs: 8 * 24 * 60 * 60_000,
  /** Up to this, a thread waits rather than falls back, and holds back the other models of its provider too. */
  shortBackOffMs: 5 * 60_000,
  malformedRetries: 3,
  /** From this many inherited characters on, one fork goes first to fill the provider's cache. */
  sharedPrefixChars: 32_000,
  cacheFillMs: 30_000,
  /** The share of its deadline after which a child is asked to wrap up. */
  wrapUpShare: 0.8,
  waitMs: 10 * 60_000,
  /** How long another extension's guard may be silent, dialogs aside. */
  guardMs: 60_000,
  /** pi-ai gives the refresh of a login 15 s. */
  loginRefreshMs: 16_000,
  shutdownGraceMs: 10_000,
} as const;
