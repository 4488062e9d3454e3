import { wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { Uses } from "../../effects/session/session.ts";
import { customDialog } from "../views/custom-dialog.ts";
import { LongConfirm } from "../views/long-confirm.ts";

/** What Pi's own dialog needs for its frame and choices, with the footer below. */
const FRAME_ROWS = 14;

/** Pi's dialog cuts off what does not fit, choices included, and takes Enter for yes. Nobody should agree to what they cannot see. */
export function confirmInTerminal(
  session: Uses<"ctx">,
  title: string,
  message: string,
  signal: AbortSignal,
): Promise<boolean> {
  const { columns, rows } = process.stdout;
  const fits = wrapTextWithAnsi(message, Math.max(2, columns - 2)).length <= rows - FRAME_ROWS;
  if (fits) return session.ctx.ui.confirm(title, message, { signal });
  return customDialog(
    session,
    { title, signal, dismissed: false },
    (...view) => new LongConfirm(title, message, ...view),
  );
}
