import type { Goal } from "../../machines/state.ts";
import type { Look } from "./thread-card.ts";

const STOPPED_LOOKS = {
  paused: { sign: "■", color: "warning" },
  blocked: { sign: "✗", color: "error" },
  complete: { sign: "✓", color: "success" },
} as const;

/** The name of a phase in a person's words. */
export const phaseText = (phase: string): string => phase.replace(/[A-Z]/, (letter) => ` ${letter.toLowerCase()}`);

export function goalLook({ status, phase = "working", tags }: Goal): Look {
  if (status !== "active") return { ...STOPPED_LOOKS[status], word: status };
  if (phase === "backingOff") return { sign: "↻", color: "warning", word: phaseText(phase) };
  return { sign: "◆", color: "accent", word: tags.includes("reviewing") ? "in review" : phaseText(phase) };
}
