import { assign, emit, raise, setup } from "xstate";
import type { Due } from "./due.ts";

/** How often to look again while Pi is busy with something that ends without an event. */
const BUSY_POLL_MS = 50;
/** Pi reports no failure to start a run, so one that has not started by then has failed. */
const START_TIMEOUT_MS = 10_000;

export type ParentEvent =
  // From Pi, in the order of a run.
  | {
      type:
        | "userSpoke"
        | "userHeard"
        | "preparing"
        | "started"
        | "replied"
        | "toolsRan"
        | "turnEnded"
        | "settled"
        | "aborted";
    }
  | { type: "compacting" | "escape" }
  // From the store.
  | { type: "changed" | "goalActivated" | "goalEnded" | "backedOff" | "hold" | "release" | "abort" }
  | { type: "threadsStarted"; threadIds: readonly string[] }
  // From the machine itself, and answers to what it emits.
  | { type: "nothingDue" | "piBusy" | "startFailed" | "userAborted" | "wrapUpSent" | "closingReplyDue" }
  | { type: "turnDue" | "reportsDue"; due: Due };

/** What the machine asks of `effects/parent/loop.ts`. */
type ParentEffect =
  | { type: "look" | "abortRun" | "startOverdue" }
  | { type: "wake"; due: Due }
  | { type: "stopForUser"; threadIds: readonly string[] };

interface ParentContext {
  gatherMs: number;
  /** The threads that this run's tool calls have started. Escape stops these and no others. */
  threadIds: readonly string[];
  /** The user has spoken in this turn, and is owed a full answer even if the goal ends. */
  userSpoke: boolean;
  /** The model has read those words. */
  isAnswering: boolean;
  /** The last run did not end by the model's choice. */
  wasCutOff: boolean;
}

const NEW_RUN = { threadIds: [], userSpoke: false, isAnswering: false };

/**
 * The parent's loop, as Weft sees it. It is live and never logged: Pi's run does not outlive the process.
 * `run` follows Pi's run and starts one when something is due; `reply` limits what the model may still do once its
 * goal has ended; `wakeUps` says whether anything but the user may start a run.
 */
export const parentMachine = setup({
  types: {
    input: {} as { gatherMs: number },
    context: {} as ParentContext,
    events: {} as ParentEvent,
    emitted: {} as ParentEffect,
    tags: {} as "quiet" | "running" | "stopping" | "ending" | "lastReply" | "held",
  },
  delays: {
    tick: 0,
    busyPoll: BUSY_POLL_MS,
    startTimeout: START_TIMEOUT_MS,
    gather: ({ context }) => context.gatherMs,
  },
  actions: {
    look: emit({ type: "look" }),
    abortRun: emit({ type: "abortRun" }),
    startOverdue: emit({ type: "startOverdue" }),
    stopForUser: emit(({ context }) => ({ type: "stopForUser", threadIds: context.threadIds })),
    hold: raise({ type: "hold" }),
  },
}).createMachine({
  id: "parent",
  type: "parallel",
  context: ({ input }) => ({ ...input, ...NEW_RUN, wasCutOff: false }),
  states: {
    run: {
      initial: "deferring",
      on: {
        started: ".running",
        preparing: { actions: [assign({ wasCutOff: false }), raise({ type: "release" })] },
        backedOff: { actions: assign({ wasCutOff: true }) },
        userSpoke: { actions: assign({ userSpoke: true }) },
        userHeard: { actions: assign({ isAnswering: ({ context }) => context.userSpoke }) },
        threadsStarted: {
          actions: assign({ threadIds: ({ context, event }) => [...context.threadIds, ...event.threadIds] }),
        },
      },
      states: {
        // A run started inside a reload would miss later extensions; one started inside an abort would hold it up.
        deferring: { after: { tick: "idle" } },
        idle: {
          entry: [assign(NEW_RUN), "look"],
          initial: "quiet",
          on: {
            changed: { actions: "look" },
            nothingDue: ".quiet",
            piBusy: ".busy",
            reportsDue: ".gathering",
            turnDue: { target: "starting", actions: emit(({ event }) => ({ type: "wake", due: event.due })) },
          },
          states: {
            quiet: { tags: "quiet" },
            busy: { on: { piBusy: {} }, after: { busyPoll: { target: "overdue", actions: "look" } } },
            gathering: { on: { reportsDue: {} }, after: { gather: { target: "overdue", actions: "look" } } },
            overdue: { on: { reportsDue: { actions: raise(({ event }) => ({ ...event, type: "turnDue" })) } } },
          },
        },
        starting: {
          on: { abort: "calledOff", startFailed: { target: "idle", actions: "hold" } },
          after: { startTimeout: { target: "starting", reenter: true, actions: "startOverdue" } },
        },
        // Pi cannot abort a run that it is still preparing, so it ends before its first request.
        calledOff: {
          tags: "stopping",
          on: {
            preparing: {},
            started: { target: "aborting", actions: "abortRun" },
            startFailed: { target: "idle", actions: "hold" },
          },
          after: { startTimeout: { target: "calledOff", reenter: true, actions: "startOverdue" } },
        },
        running: {
          tags: "running",
          initial: "answering",
          on: {
            started: {},
            replied: ".answering",
            toolsRan: ".toolLoop",
            turnEnded: { target: ".answering", actions: assign({ userSpoke: false, isAnswering: false }) },
            goalEnded: { guard: ({ context }) => !context.userSpoke, actions: raise({ type: "closingReplyDue" }) },
            abort: { target: "aborting", actions: "abortRun" },
            escape: { target: "aborting", actions: ["stopForUser", "hold"] },
            settled: "idle",
            aborted: "interrupted",
          },
          states: { answering: {}, toolLoop: {} },
        },
        // The stop has been dealt with already, so the abort that follows is not taken for a new one.
        aborting: {
          tags: ["running", "stopping"],
          on: { started: {}, escape: { actions: ["stopForUser", "hold"] }, settled: "idle", aborted: "deferring" },
        },
        // `compact()` aborts the run just as Escape does, and shows itself only afterwards.
        interrupted: {
          tags: "running",
          on: {
            compacting: { target: "idle", actions: assign({ wasCutOff: true }) },
            userAborted: { target: "idle", actions: ["stopForUser", "hold"] },
          },
          after: { tick: { actions: raise({ type: "userAborted" }) } },
        },
      },
    },
    reply: {
      initial: "ordinary",
      on: {
        wrapUpSent: ".wrapUp",
        goalActivated: ".ordinary",
        turnEnded: ".ordinary",
        settled: ".ordinary",
        aborted: ".ordinary",
        startFailed: ".ordinary",
      },
      states: {
        ordinary: { on: { closingReplyDue: "closingNext" } },
        // After a goal ends or hits a limit, the model gets one more response, without tools.
        closingNext: { tags: "ending", on: { toolsRan: "closing", userSpoke: "ordinary" } },
        closing: { tags: ["ending", "lastReply"], on: { replied: "closed", userSpoke: "ordinary" } },
        wrapUp: { tags: ["ending", "lastReply"], on: { replied: "closed" } },
        // Whatever Pi goes on with, such as a queued message, is ordinary chat.
        closed: { tags: "ending", on: { userSpoke: "ordinary" } },
      },
    },
    wakeUps: {
      initial: "held",
      states: {
        held: { tags: "held", on: { release: "allowed", goalActivated: "allowed", threadsStarted: "allowed" } },
        allowed: { entry: raise({ type: "changed" }), on: { hold: "held" } },
      },
    },
  },
});
