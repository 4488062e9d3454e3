import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Component, TUI } from "@earendil-works/pi-tui";
import { changeOf } from "../../effects/files/history.ts";
import type { Threads } from "../tools/action-context.ts";
import type { GoalCard } from "../views/goal-card.ts";
import { cachedView, scrollOf } from "../views/lines.ts";
import { checkpointHead, fileLines, goalStatus, goalTexts, threadHead } from "../views/panel/details.ts";
import { paddedPane } from "../views/panel/frame.ts";
import type { Row } from "../views/panel/list.ts";
import type { Display } from "../views/panel/transcript-items.ts";
import { itemLines } from "../views/panel/transcript-items.ts";
import { TranscriptView } from "../views/panel/transcript-view.ts";
import { ChangedFiles, cardOf, goalCardOf } from "./cards.ts";
import { PanelTranscript } from "./panel-transcript.ts";

/** The pane beside the panel's list: the goal, a thread's transcript or a checkpoint. */
export class PanelDetail {
  readonly display: Display = { thinking: false, toolDetails: false };
  readonly #sources: Threads;
  readonly #tui: TUI;
  readonly #theme: Theme;
  readonly #goalFiles: ChangedFiles;
  readonly #view: TranscriptView;
  readonly #goalTexts: Component;
  #row: Row | undefined;
  #card: GoalCard | undefined;
  #transcript = new PanelTranscript(undefined);
  #checkpointFiles: ChangedFiles | undefined;
  /** Of a text that is not a transcript. */
  #top = 0;
  #height = 1;

  constructor(sources: Threads, tui: TUI, theme: Theme, goalFiles: ChangedFiles) {
    this.#sources = sources;
    this.#tui = tui;
    this.#theme = theme;
    this.#goalFiles = goalFiles;
    const cwd = (): string => (this.#row?.kind === "thread" ? this.#row.thread.spec.cwd : "");
    this.#view = new TranscriptView((item, width) =>
      paddedPane(itemLines(item, this.display, tui, cwd(), width), width),
    );
    this.#goalTexts = cachedView(
      (width) => (this.#card ? goalTexts(this.#card, theme, width) : []),
      () => [
        this.#card?.goal.notes,
        this.#card?.goal.title,
        this.#card?.goal.options,
        this.#card?.goal.score,
        this.#card?.files,
      ],
    );
  }

  get isFollowing(): boolean {
    return this.#view.isFollowing;
  }

  show(row: Row | undefined): void {
    const path = row?.kind === "thread" ? row.thread.transcript : undefined;
    if (row?.id !== this.#row?.id) {
      this.#view.follow();
      this.#top = 0;
      this.#checkpointFiles = undefined;
    }
    this.#row = row;
    if (path !== this.#transcript.path) this.#transcript = new PanelTranscript(path);
    this.#transcript.refresh(() => this.#tui.requestRender());
  }

  invalidate(): void {
    this.#view.invalidate();
    this.#goalTexts.invalidate();
  }

  handleKey(key: string): void {
    this.scroll(scrollOf(key, this.#height));
  }

  scroll(rows: number): void {
    if (this.#row?.kind !== "thread") this.#top = Math.max(0, this.#top + rows);
    else if (rows === Infinity) this.#view.follow();
    else if (rows === -Infinity) this.#view.toStart();
    else if (rows !== 0) this.#view.scroll(rows);
  }

  render(width: number, height: number): string[] {
    const row = this.#row;
    this.#height = height;
    if (row?.kind === "thread") {
      const card = cardOf(this.#sources, row.thread);
      const head = paddedPane(threadHead(card, this.#theme, width), width);
      this.#height = Math.max(0, height - head.length);
      return [...head, ...this.#view.render(this.#transcript.items(row.thread, card.progress), width, this.#height)];
    }
    const lines = this.#text(width);
    this.#top = Math.max(0, Math.min(this.#top, lines.length - height));
    return paddedPane(lines.slice(this.#top, this.#top + height), width);
  }

  #text(width: number): string[] {
    const [row, theme] = [this.#row, this.#theme];
    const { store, recorder } = this.#sources;
    if (row?.kind === "goal") {
      this.#card = goalCardOf(this.#sources, row.goal, this.#goalFiles);
      return [...goalStatus(this.#card, theme, width), ...this.#goalTexts.render(width)];
    }
    if (row?.kind !== "checkpoint")
      return [theme.fg("dim", " No threads yet. Try /goal <objective>, or /subagents spawn scout <task>.")];
    this.#checkpointFiles ??= new ChangedFiles(() => this.#tui.requestRender());
    const files = this.#checkpointFiles.get(row.id, () =>
      changeOf(recorder.scanner.store, store.state.checkpoints, row.checkpoint),
    );
    return [...checkpointHead(row.checkpoint, store.state, theme), ...fileLines(files, theme, width)];
  }
}
