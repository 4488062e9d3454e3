import type { Range } from "../../../effects/files/history.ts";
import { inBatches } from "../../../effects/os/batches.ts";
import type { ChangedFile } from "../changes-text.ts";
import { changedFiles } from "../changes-text.ts";

/** A patch beyond this is of no use on a screen. */
const MAX_PATCH_BYTES = 8 * 2 ** 20;

/** A line of a diff as it is shown. A `file` row begins each file, and a `note` is none of the file's text. */
export interface DiffRow {
  kind: "file" | "note" | "+" | "-" | " ";
  file: number;
  number: number;
  text: string;
}

export interface Diff {
  files: readonly ChangedFile[];
  rows: readonly DiffRow[];
  /** The row at which each file begins. */
  starts: readonly number[];
}

/** Reads Git's patch line by line. Its files are in the order of `files`, so no name needs to be parsed. */
export async function parseDiff(files: readonly ChangedFile[], patch: string, isCut: boolean): Promise<Diff> {
  const rows: DiffRow[] = [];
  const starts: number[] = [];
  let [header, inHunk, before, after] = ["", false, 0, 0];
  const add = (kind: DiffRow["kind"], text: string, number = 0): unknown =>
    rows.push({ kind, file: starts.length - 1, number, text });
  await inBatches(patch.split("\n"), (line) => {
    const [sign] = line;
    if (line.startsWith("diff --git ")) {
      // A file that becomes a link has two parts.
      if (line !== header) {
        if (rows.length > 0) add("note", "");
        starts.push(rows.length);
        add("file", "");
      }
      [header, inHunk] = [line, false];
    } else if (sign === "@") {
      if (inHunk) add("note", "⋯");
      [before = 0, after = 0] = /-(\d+)\S* \+(\d+)/.exec(line)?.slice(1).map(Number) ?? [];
      inHunk = true;
    } else if (!inHunk) {
      if (line.startsWith("Binary files ")) add("note", "A binary file");
      else if (line.startsWith("new mode "))
        add("note", line.endsWith("755") ? "Now executable" : "No longer executable");
    } else if (sign === "\\") add("note", "No line break at the end");
    else if (sign === "-") add(sign, line.slice(1), before++);
    else if (sign === "+" || sign === " ") {
      add(sign, line.slice(1), after++);
      if (sign === " ") before++;
    }
  });
  if (isCut) add("note", `Cut at ${MAX_PATCH_BYTES / 2 ** 20} MB. The file list is whole.`);
  return { files, rows, starts };
}

export async function readDiff(range: Range): Promise<Diff> {
  const [files, patch] = await Promise.all([
    changedFiles(range),
    range.store.patch(range.from, range.to, { maxBytes: MAX_PATCH_BYTES, renames: false }),
  ]);
  return parseDiff(files, patch.toString(), patch.length >= MAX_PATCH_BYTES);
}
