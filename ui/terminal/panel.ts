import type { Theme } from "@earendil-works/pi-coding-agent";
import {
  type Component,
  type Focusable,
  Input,
  parseKey,
  type TUI,
  type TuiMouseEvent,
  type TuiMouseEventResult,
} from "@earendil-works/pi-tui";
import { messageOf } from "../../effects/os/text.ts";
import { hasUnmergedWork, isFinished, isOpen, openThreads, type Thread } from "../../machines/state.ts";
import type { ActionContext, Threads } from "../tools/action-context.ts";
import { perform } from "../tools/thread-actions.ts";
import type { ThreadRequest } from "../tools/thread-schema.ts";
import { padded, plainLine } from "../views/lines.ts";
import { panelLines } from "../views/panel/panel-lines.ts";
import { type Display, itemLines } from "../views/panel/transcript-items.ts";
import { TranscriptView } from "../views/panel/transcript-view.ts";
import { cardOf } from "./cards.ts";
import { PanelTranscript } from "./panel-transcript.ts";

/** A question in the bottom line. With an input it wants text, and without one a yes. */
interface Prompt {
  label: string;
  input?: Input;
  submit(text: string): void;
}

/** The thread panel: its keys and its selection. What it does to threads goes through `perform`, like the tool's calls. */
export class Panel implements Component, Focusable {
  focused = false;
  readonly capturesViewportInput = true;
  readonly #session: ActionContext["session"];
  readonly #sources: Threads;
  readonly #tui: TUI;
  readonly #theme: Theme;
  readonly #close: () => void;
  readonly #display: Display = { thinking: false, toolDetails: false };
  readonly #view: TranscriptView;
  #transcript = new PanelTranscript(undefined);
  #threads: Thread[] = [];
  /** Kept by id, so that it survives threads moving between the lists. */
  #selected: Thread | undefined;
  #zoomed = false;
  #prompt: Prompt | undefined;
  #answer: { ok: boolean; message: string } | undefined;

  constructor(session: ActionContext["session"], sources: Threads, tui: TUI, theme: Theme, close: () => void) {
    this.#session = session;
    this.#sources = sources;
    this.#tui = tui;
    this.#theme = theme;
    this.#close = close;
    this.#view = new TranscriptView((item, width) =>
      itemLines(item, this.#display, tui, this.#selected?.spec.cwd ?? "", width).map((line) => padded(line, width)),
    );
    this.refresh();
  }

  /** Takes in a change of state or progress. */
  refresh(): void {
    const { state } = this.#sources.store;
    const index = this.#selected ? this.#threads.indexOf(this.#selected) : 0;
    const finished = [...state.threads.values()].filter(isFinished);
    this.#threads = [...openThreads(state), ...finished.reverse()];
    const same = this.#threads.find(({ id }) => id === this.#selected?.id);
    this.#select(same ?? this.#threads[index] ?? this.#threads.at(-1));
  }

  invalidate(): void {
    this.#view.invalidate();
  }

  render(width: number): string[] {
    const selected = this.#selected;
    const items = selected ? this.#transcript.items(selected, this.#sources.monitor.progress.get(selected.id)) : [];
    const data = {
      threads: this.#threads,
      selected,
      zoomed: this.#zoomed,
      cardOf: (thread: Thread) => cardOf(this.#sources, thread),
      transcript: (columns: number, rows: number) => this.#view.render(items, columns, rows),
      bottom: (columns: number) => this.#bottom(columns),
    };
    return panelLines(data, this.#theme, width, this.#tui.terminal.rows);
  }

  handleMouse({ wheelDelta }: TuiMouseEvent): TuiMouseEventResult | undefined {
    if (wheelDelta) this.#view.scroll(wheelDelta);
    return wheelDelta ? { handled: true, render: true } : undefined;
  }

  handleInput(data: string): void {
    const key = parseKey(data);
    const prompt = this.#prompt;
    this.#answer = undefined;
    if (!prompt) this.#onKey(key);
    else if (prompt.input && key !== "enter" && key !== "escape") prompt.input.handleInput(data);
    else {
      this.#prompt = undefined;
      if (prompt.input ? key === "enter" : key === "y") prompt.submit(prompt.input?.getValue().trim() ?? "");
    }
  }

  #onKey(key: string | undefined): void {
    const step = key === "up" ? -1 : key === "down" ? 1 : 0;
    const page = Math.max(1, this.#tui.terminal.rows - 12);
    if (step && this.#zoomed) this.#view.scroll(step);
    else if (step)
      this.#select(
        this.#threads[(this.#selected ? this.#threads.indexOf(this.#selected) : 0) + step] ?? this.#selected,
      );
    else if (key === "pageUp" || key === "pageDown") this.#view.scroll(key === "pageUp" ? -page : page);
    else if (key === "home") this.#view.toStart();
    else if (key === "end") this.#view.follow();
    else if (key === "enter") this.#zoomed = !this.#zoomed;
    else if (key === "escape" && this.#zoomed) this.#zoomed = false;
    else if (key === "escape" || key === "ctrl+c") this.#close();
    else if (key === "t" || key === "o") {
      const toggled = key === "t" ? "thinking" : "toolDetails";
      this.#display[toggled] = !this.#display[toggled];
      this.#view.invalidate();
    } else if (this.#selected) this.#control(key, this.#selected);
  }

  #control(key: string | undefined, thread: Thread): void {
    const name = plainLine(thread.name);
    const act = (request: ThreadRequest): void => void this.#act({ ...request, threadId: thread.id });
    const ask = (label: string, submit: Prompt["submit"], wantsText = true): void => {
      this.#prompt = { label, submit, input: wantsText ? new Input({ prompt: "" }) : undefined };
    };
    if (key === "s")
      ask(
        `${thread.question ? "Answer" : "Steer"} ${name}: `,
        (message) => message && act({ action: "steer", message }),
      );
    else if (key === "r" && !isOpen(thread))
      ask(`Resume ${name} (task, or just Enter): `, (task) => act({ action: "resume", task: task || undefined }));
    else if (key === "c") act({ action: "close" });
    else if (key === "m") act({ action: "merge" });
    else if (key === "k" && isOpen(thread)) {
      const force = thread.stop !== undefined;
      ask(
        force ? `Kill ${name} now, whatever it is writing? y/n` : `Stop ${name} safely? y/n`,
        () => act({ action: "interrupt", force }),
        false,
      );
    }
  }

  async #act(request: ThreadRequest): Promise<void> {
    this.#answer = await perform(this.#session, this.#sources, request, { byModel: false }).catch((error: unknown) => ({
      ok: false,
      message: messageOf(error),
    }));
    this.#tui.requestRender();
  }

  #select(thread: Thread | undefined): void {
    if (thread?.id !== this.#selected?.id) this.#view.follow();
    this.#selected = thread;
    if (thread?.transcript !== this.#transcript.path) this.#transcript = new PanelTranscript(thread?.transcript);
    this.#transcript.refresh(() => this.#tui.requestRender());
  }

  #bottom(width: number): string {
    const theme = this.#theme;
    const thread = this.#selected;
    if (this.#prompt) {
      const { label, input } = this.#prompt;
      if (input) input.focused = this.focused;
      return ` ${theme.fg("accent", label)}${input?.render(Math.max(4, width - label.length - 2))[0] ?? ""}`;
    }
    if (this.#answer)
      return ` ${theme.fg(this.#answer.ok ? "muted" : "error", plainLine(this.#answer.message.split("\n", 1)[0] ?? ""))}`;
    const mergeable = thread && hasUnmergedWork(this.#sources.store.state, thread) ? ["m merge"] : [];
    const controls =
      thread && isOpen(thread)
        ? [thread.question ? "s answer" : "s steer", thread.stop ? "k kill" : "k stop"]
        : ["r resume", "c close", ...mergeable];
    const moving = this.#zoomed ? ["esc back", "↑↓ scroll"] : ["esc close", "↑↓ select", "enter zoom"];
    const hints = [
      ...moving,
      ...(thread
        ? [...controls, "t thinking", "o details", this.#view.isFollowing ? "pgup scroll" : "end follow"]
        : []),
    ];
    const fitting = hints.filter((_hint, index) => hints.slice(0, index + 1).join("  ").length < width);
    return ` ${fitting.map((hint) => hint.replace(/^(\S+) (.*)/, (_all, key, what) => `${theme.fg("muted", key)} ${theme.fg("dim", what)}`)).join("  ")}`;
  }
}
