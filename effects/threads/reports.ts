import { existsSync, readFileSync } from "node:fs";
import type { Thread } from "../../machines/state.ts";
import { reportFile } from "../child/protocol.ts";

/** A thread's whole report. The log has only its first page, which is all there is once the file is pruned. */
export function wholeReport({ report, transcript = "" }: Thread): string {
  if (!report) return "";
  const isCut = report.text.length < report.chars && existsSync(reportFile(transcript));
  return isCut ? readFileSync(reportFile(transcript), "utf8") : report.text;
}
