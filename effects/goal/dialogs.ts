import { activeGoal } from "../../machines/state.ts";
import { oneLine } from "../../reducers/text.ts";
import type { Store } from "../log/store.ts";
import type { ParentLoop } from "../parent/loop.ts";
import type { Uses } from "../session/session.ts";

/** So that Weft's own dialogs expire first. */
const MARGIN_MS = 1000;

/** During a goal Weft's own dialogs expire. Another extension's cannot be made to, so a goal that it holds up pauses. */
export function expireDialogs(
  { pi, settings, lifetime, user }: Uses<"pi" | "settings" | "lifetime" | "user">,
  store: Store,
  loop: ParentLoop,
): void {
  const { clock } = store;
  let timer: unknown;
  const cancel = (): void => clock.clearTimeout(timer);
  user.dialogTimeoutMs = () => activeGoal(store.state) && settings.goal.dialogTimeoutMs;
  pi.on("ui_prompt_start", ({ kind, title }) => {
    if (kind === "custom" || kind === "editor" || !activeGoal(store.state) || !loop.is("running")) return;
    const reason = `Nobody answered another extension's dialog: ${oneLine(title ?? "", 200)}`;
    const pause = (): unknown => store.dispatch({ type: "pauseGoal", cause: "overrun", reason });
    cancel();
    timer = clock.setTimeout(pause, settings.goal.dialogTimeoutMs + MARGIN_MS);
  });
  pi.on("ui_prompt_end", cancel);
  lifetime.onEnd(cancel);
}
