import { relative } from "node:path";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { Outcome } from "../../machines/thread/decide-launch.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, head } from "../../reducers/text.ts";
import type { Report } from "../../reducers/thread/events.ts";
import type { Clues } from "../providers/fault.ts";
import { faultOf } from "../providers/fault.ts";
import type { ProgressReporter } from "./progress.ts";
import type { Launch } from "./protocol.ts";
import type { ReportBuilder } from "./report-builder.ts";

/** How things stood when a child's run settled. */
interface Ending {
  builder: ReportBuilder;
  progress: ProgressReporter;
  /** Its last response, and what came with that. */
  last: AssistantMessage | undefined;
  clues: Clues;
  responses: number;
  stoppedBecause: string | undefined;
  /** It has stopped so as to go on with another model. */
  hasMovedOn: boolean;
  crash: string | undefined;
  notes: string[] | undefined;
}

/** Only a settled run with final text is done. Errors that it recovered from do not count. */
export function outcomeOf(
  launch: Launch,
  { builder, progress, last, clues, responses, stoppedBecause, hasMovedOn, crash, notes }: Ending,
): Outcome {
  const whole = builder.report;
  const files = [...progress.files].slice(0, LIMITS.listedFiles).map((path) => relative(launch.cwd, path));
  const report: Report = {
    text: head(whole, launch.maxReportChars),
    chars: whole.length,
    files,
    notes,
    approved: builder.approved,
  };
  const caused = (cause: string): Report => ({ ...report, cause: clip(cause, LIMITS.causeChars) });
  const traced = (cause: string): Report => caused(progress.trace ? `${cause} Last calls: ${progress.trace}` : cause);
  if (builder.approved !== undefined) return { kind: "completed", report };
  if (!crash && last?.stopReason === "stop" && builder.final) return { kind: "completed", report };
  if (stoppedBecause && hasMovedOn)
    return {
      kind: "faulted",
      report: caused(stoppedBecause),
      fault: { kind: "unavailable", message: stoppedBecause },
      responses,
    };
  if (stoppedBecause) return { kind: "stopped", report: caused(stoppedBecause) };
  if (crash) return { kind: "failed", report: traced(crash) };
  if (last?.stopReason === "error") {
    const fault = faultOf(last, clues, Date.now());
    return { kind: "faulted", report: traced(fault.message), fault, responses };
  }
  return {
    kind: "failed",
    report: traced(
      last?.stopReason === "length" ? "The model hit its output limit." : "The model gave no final answer.",
    ),
  };
}
