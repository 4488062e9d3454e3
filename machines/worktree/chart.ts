import { setup } from "xstate";
import type { WorktreeEventType } from "../../reducers/worktree/events.ts";
import { Stepper } from "../step.ts";

/**
 * Which worktree events are legal when: what it holds, where a merge of it stands, and whether it has a folder.
 * The first `worktree.created` makes it. A later one is a new folder for the same work.
 */
export const worktreeMachine = setup({
  types: {
    events: {} as { type: WorktreeEventType },
    tags: {} as "inUse" | "conflicted" | "merged" | "hasFolder" | "waiting" | "applying",
  },
}).createMachine({
  id: "worktree",
  type: "parallel",
  states: {
    work: {
      initial: "recorded",
      on: {
        "worktree.entered": ".inUse",
        "worktree.changed": ".recorded",
        "worktree.conflicted": ".conflicted",
        "worktree.merged": ".merged",
        "worktree.branched": ".branched",
        "worktree.rebased": ".recorded",
      },
      states: {
        recorded: {},
        // It lasts until a launch's changes are recorded, which a crash can prevent.
        inUse: { tags: "inUse" },
        conflicted: { tags: "conflicted" },
        merged: { tags: "merged" },
        branched: {},
      },
    },
    folder: {
      initial: "present",
      on: { "worktree.created": ".present" },
      states: { present: { tags: "hasFolder", on: { "worktree.removed": "removed" } }, removed: {} },
    },
    merge: {
      initial: "idle",
      states: {
        idle: { on: { "worktree.merge_requested": "waiting" } },
        waiting: { tags: "waiting", on: { "worktree.merge_started": "applying", "worktree.merge_refused": "idle" } },
        applying: {
          tags: "applying",
          on: {
            "worktree.merged": "idle",
            "worktree.branched": "idle",
            "worktree.conflicted": "idle",
            "worktree.merge_refused": "idle",
          },
        },
      },
    },
  },
});

export const worktreeChart = new Stepper(worktreeMachine);
