import { basename } from "node:path";
import type { Terminal as Screen } from "@earendil-works/pi-tui";
import type { State } from "../../machines/state.ts";
import { activeGoal } from "../../machines/state.ts";
import { activatesGoal, stopsGoal } from "../../reducers/goal/events.ts";
import { goalLook } from "../views/goal-look.ts";
import { plainLine } from "../views/lines.ts";
import type { LiveParts } from "./live-parts.ts";

type Status = Parameters<Screen["setProgramStatus"]>[0];

/** Whoever has pressed a key this lately is at the terminal, and sees a dialog. */
const PRESENT_MS = 5000;

/** The bell, and a desktop notification in the dialect of this terminal. */
export function alertSequence(text: string, env: NodeJS.ProcessEnv): string {
  const body = plainLine(text, 200);
  if (env.KITTY_WINDOW_ID) return `\x07\x1b]99;;Weft: ${body}\x1b\\`;
  return env.TERM_PROGRAM === "iTerm.app"
    ? `\x07\x1b]9;Weft: ${body}\x07`
    : `\x07\x1b]777;notify;Weft;${body.replaceAll(";", ",")}\x07`;
}

/** Pi takes the end of a run for the end of the work. Like Pi's, these say nothing of the conversation. */
function statusOf(state: State): Status | undefined {
  const { goal } = state;
  if (activeGoal(state) || state.open.size > 0) return { state: "working" };
  if (!goal || goal.pauseCause === "user") return undefined;
  if (goal.status === "complete") return { state: "done", message: "Goal complete" };
  return { state: goal.pauseCause === "error" ? "error" : "blocked", message: `Goal ${goal.status}` };
}

/** Tells a user who is elsewhere that the goal has ended or needs them. */
export function callForAttention({ session, runtime: { store }, tui, typing }: LiveParts): void {
  const { pi, ctx, lifetime, user } = session;
  let hasTitle = false;
  let hasStatus = false;
  /** The goal has ended, and the user has not spoken since. */
  let isNews = false;

  function setTitle(news: string | undefined): void {
    const parts = [news ?? "π", pi.getSessionName(), basename(ctx.cwd)];
    if (news || hasTitle) ctx.ui.setTitle(plainLine(parts.filter(Boolean).join(" - "), 200));
    hasTitle = news !== undefined;
  }

  function alert(sign: string, news: string, details: string): void {
    tui.terminal.write(alertSequence(`${news}: ${details}`, process.env));
    setTitle(`${sign} ${news}`);
  }

  const report = lifetime.guard(() => {
    const status = statusOf(store.state);
    const shown = status?.state === "working" || isNews ? status : undefined;
    if (!ctx.isIdle() || user.isAsked || (!shown && !hasStatus)) return;
    hasStatus = shown !== undefined;
    // Pi 1.9 has none.
    tui.terminal.setProgramStatus?.({ app: "pi", state: "idle", ...shown });
  });
  // After Pi's own report.
  const reportSoon = (): void => void setTimeout(report).unref();

  store.subscribe(({ events, restored }) => {
    const { goal } = store.state;
    const isAlarm =
      goal && !restored && events.some(stopsGoal) && goal.status !== "active" && goal.pauseCause !== "user";
    if (isAlarm) alert(goalLook(goal).sign, `Goal ${goal.status}`, goal.reason ?? goal.title);
    else if (events.some((event) => activatesGoal(event) || stopsGoal(event))) setTitle(undefined);
    if (goal?.status === "active" && events.some(({ type }) => type === "thread.stuck"))
      alert("■", "A thread has not stopped", goal.title);
    isNews ||= isAlarm === true;
    if (events.length > 0) reportSoon();
  });
  user.onDialog((title, closed) => {
    closed.then(reportSoon);
    if (!activeGoal(store.state) || Date.now() < typing.lastKeyAt + PRESENT_MS) return;
    alert("?", "Goal needs you", title || "A dialog is open");
    closed.then(lifetime.guard(() => activeGoal(store.state) && setTitle(undefined)));
  });
  pi.on("agent_settled", reportSoon);
  pi.on("message_start", ({ message }) => {
    if (message.role !== "user") return;
    isNews = false;
    setTitle(undefined);
  });
}
