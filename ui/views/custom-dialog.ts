import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import type { Uses } from "../../effects/session/session.ts";
import { plainLine } from "./lines.ts";

/** Shows a view in place of the editor until it closes itself. If `signal` aborts first, the answer is `dismissed`. */
export async function customDialog<Answer>(
  { ctx }: Uses<"ctx">,
  { title, signal, dismissed }: { title: string; signal: AbortSignal; dismissed: Answer },
  create: (theme: Theme, terminalRows: () => number, close: (answer: Answer) => void) => Component,
): Promise<Answer> {
  if (signal.aborted) return dismissed;
  return ctx.ui.custom<Answer>(
    (tui, theme, _keys, close) => {
      const dismiss = (): void => close(dismissed);
      signal.addEventListener("abort", dismiss);
      return Object.assign(
        create(theme, () => tui.terminal.rows, close),
        { dispose: () => signal.removeEventListener("abort", dismiss) },
      );
    },
    { blocked: { kind: "question", message: plainLine(title, 120) } },
  );
}
