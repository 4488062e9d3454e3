// `/weft checkpoints`, `/weft diff` and `/weft undo`.

import { checkKept, goalsChanges, type Range } from "../../effects/files/history.ts";
import type { UndoPlan } from "../../effects/files/undo.ts";
import { type ChooseTarget, planUndo, previewOf, undoAndWait } from "../../effects/files/undo.ts";
import type { Loader } from "../../effects/runtime/loader.ts";
import type { Runtime } from "../../effects/runtime/runtime.ts";
import { beforeLatestChange, findCheckpoint, noCheckpoints } from "../../machines/checkpoint/find.ts";
import { Refusal } from "../../machines/decision.ts";
import { EMPTY_STATE } from "../../machines/state.ts";
import type { Checkpoint } from "../../reducers/checkpoint/reduce.ts";
import { nameList, plural } from "../../reducers/text.ts";
import { changedFiles, checkpointsText, diffText } from "../views/changes-text.ts";
import type { CommandContext } from "./handler.ts";
import { type CommandHandler, done, type Reply, refused } from "./handler.ts";

/** More is slow to lay out, and of no use in a scrollback. */
const SHOWN_CHARS = 60_000;

const wordsOf = (args: string): string[] => args.split(/\s+/).filter(Boolean);
const usage = (text: string): Reply => refused({ code: "usage", message: `Usage: /weft ${text}` });

/** The runtime, once every checkpoint that is due has been taken. */
async function recorded({ runtime }: Loader): Promise<Runtime | Refusal> {
  await runtime?.recorder.settled();
  runtime?.store.sync();
  return runtime?.store.state.checkpoints.length ? runtime : noCheckpoints(runtime?.store.state ?? EMPTY_STATE);
}

/** What scripts get of a diff: the files in `--json`, and else the patch itself. */
export const forScripts = (range: Range): Partial<Reply> => ({
  data: async () => ({
    files: await changedFiles(range),
    patch: (await range.store.patch(range.from, range.to, { binary: true })).toString(),
  }),
  bytes: () => range.store.patch(range.from, range.to, { binary: true }),
});

export const checkpointsCommand: CommandHandler = async ({ loader }) => {
  const runtime = await recorded(loader);
  if (runtime instanceof Refusal)
    return done(runtime.message, { code: runtime.code, data: async () => ({ checkpoints: [] }) });
  const { state } = runtime.store;
  return done(checkpointsText(state), { data: async () => ({ checkpoints: state.checkpoints }) });
};

export const diffCommand = async ({ loader }: Pick<CommandContext, "loader">, args: string): Promise<Reply> => {
  const words = wordsOf(args);
  if (words.length > 2) return usage("diff [<from> [<to>]]");
  const runtime = await recorded(loader);
  if (runtime instanceof Refusal) return refused(runtime);
  const { state } = runtime.store;
  const { store } = runtime.recorder.scanner;
  const ends = [words[0] ?? "start", words[1] ?? String(state.checkpoints.at(-1)?.number)].map((word) =>
    findCheckpoint(state, word),
  );
  const refusal = ends.find((end) => end instanceof Refusal) ?? (await checkKept(store, ...(ends as Checkpoint[])));
  if (refusal) return refused(refusal);
  const [from = "", to = ""] = (ends as Checkpoint[]).map(({ tree }) => tree);
  const range = words.length > 0 ? { store, from, to, mixed: [] } : await goalsChanges(store, state.checkpoints);
  const text = await diffText(range, SHOWN_CHARS, () => 'For all of it: pi -c -p "/weft diff" > goal.patch');
  const unrecorded = await runtime.recorder.unrecorded();
  const remarks = [
    range.mixed.length > 0 && `These show your own edits too, which touch the goal's: ${nameList(range.mixed)}`,
    unrecorded.length > 0 && `Not recorded, so not shown: ${nameList(unrecorded)}`,
  ];
  const note = remarks.filter(Boolean).join("\n\n");
  const title =
    words.length > 0
      ? `Checkpoint ${(ends as Checkpoint[]).map(({ number }) => number).join(" to ")}`
      : "The goal's changes";
  const diff = text ? { title, range, note } : undefined;
  return done([text ?? "No file has changed.", note].filter(Boolean).join("\n\n"), { ...forScripts(range), diff });
};

/** Goes back to the checkpoint that is `named`, or to before the latest change, unless `objects` yields a reply of its own. */
export async function undo(
  { session, loader }: Pick<CommandContext, "session" | "loader">,
  named: string | undefined,
  objects: (plan: UndoPlan) => Promise<Reply | undefined>,
): Promise<Reply> {
  const runtime = await recorded(loader);
  if (runtime instanceof Refusal) return refused(runtime);
  const { store, recorder } = runtime;
  const choose: ChooseTarget = (state) => {
    const target = named ? findCheckpoint(state, named) : beforeLatestChange(state);
    return target instanceof Refusal ? target : { target, later: state.checkpoints.slice(target.number) };
  };
  const plan = await planUndo(store, recorder, choose);
  if (plan instanceof Refusal) return refused(plan);
  const unrecorded = await recorder.unrecorded(store.state.checkpoints[plan.number]?.at);
  const leftAloneText = (names: string[]): string =>
    names.length > 0 ? `\nLeft alone, since Weft does not record them: ${nameList([...new Set(names)])}.` : "";
  if (plan.changes.length === 0)
    return done(`The goal has changed no recorded file since checkpoint ${plan.number}.${leftAloneText(unrecorded)}`, {
      code: "nothing_to_undo",
    });
  const objection = await objects(plan);
  if (objection) return objection;
  if (!session.ctx.isIdle())
    return refused({ code: "busy", message: "The model is at work, and may be writing. Wait for its turn to end." });
  const removedIn = store.state.checkpoints.at(-1)?.number;
  const end = await undoAndWait(store, plan);
  if (end instanceof Refusal) return refused(end);
  if (end.type === "checkpoint.undo_refused") return refused({ code: "not_undone", message: end.reason });
  const { files, fileCount, leftAlone } = end;
  const lines = [
    `Took ${plural(fileCount, "file")} back to checkpoint ${plan.number}: ${nameList(files, fileCount, files.length)}. No commit was changed.${leftAloneText([...leftAlone, ...unrecorded])}`,
    `What this removed is in checkpoint ${removedIn}. To have it back: /weft undo ${removedIn}`,
  ];
  return done(lines.join("\n"), {
    data: async () => ({ files, leftAlone, checkpoint: plan.number, removedIn }),
  });
}

export const UNCHANGED = done("Nothing was changed.", { code: "cancelled" });

export const undoCommand: CommandHandler = async (context, args, ctx) => {
  const { agreed = [], named = [] } = Object.groupBy(wordsOf(args), (word) =>
    word.toLowerCase() === "--yes" ? "agreed" : "named",
  );
  if (named.length > 1) return usage("undo [--yes] [<n> | start | passing]");
  return undo(context, named[0], async (plan) => {
    if (agreed.length > 0) return undefined;
    const preview = previewOf(plan);
    if (!ctx.hasUI)
      return refused({ code: "no_ui", message: `${preview}\nThis mode has nobody to ask. Add --yes to go ahead.` });
    return (await context.session.user.confirm(`Go back to checkpoint ${plan.number}?`, preview))
      ? undefined
      : UNCHANGED;
  });
};
