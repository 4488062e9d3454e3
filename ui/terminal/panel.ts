import type { Theme } from "@earendil-works/pi-coding-agent";
import {
  type Component,
  type Focusable,
  parseKey,
  type TuiMouseEvent,
  type TuiMouseEventResult,
} from "@earendil-works/pi-tui";
import type { Range } from "../../effects/files/history.ts";
import { messageOf } from "../../effects/os/text.ts";
import type { State, Thread } from "../../machines/state.ts";
import { formatCost } from "../../reducers/text.ts";
import { plainLine, scrollOf } from "../views/lines.ts";
import { BottomLine } from "../views/panel/bottom-line.ts";
import { helpLines } from "../views/panel/details.ts";
import { readDiff } from "../views/panel/diff-rows.ts";
import { DiffView } from "../views/panel/diff-view.ts";
import type { Screen } from "../views/panel/frame.ts";
import { paddedPane, screenLines } from "../views/panel/frame.ts";
import type { Row, Section } from "../views/panel/list.ts";
import { listLength, listLines, sectionsOf } from "../views/panel/list.ts";
import { causeOf } from "../views/spoken.ts";
import { countsLine } from "../views/thread-card.ts";
import { type ChangedFiles, cardOf } from "./cards.ts";
import type { LiveParts } from "./live-parts.ts";
import { hintsFor, PanelActions } from "./panel-actions.ts";
import { PanelDetail } from "./panel-detail.ts";

interface OpenDiff {
  /** Absent while it is being read. */
  view?: DiffView;
  isQuestion: boolean;
  leave(): void;
}

/** The panel: which screen it shows, what is selected, and where each key goes. */
export class Panel implements Component, Focusable {
  focused = false;
  readonly capturesViewportInput = true;
  /** The title of a dialog that waits for the user to stop typing. */
  waitingDialog: string | undefined;
  readonly #parts: LiveParts;
  readonly #theme: Theme;
  readonly #close: () => void;
  readonly #detail: PanelDetail;
  readonly #bottom: BottomLine;
  readonly #actions: PanelActions;
  #state: State | undefined;
  #sections: Section[] = [];
  #rows: Row[] = [];
  #selected: Row | undefined;
  #mode: "list" | "zoom" | "help" = "list";
  #helpTop = 0;
  #diff: OpenDiff | undefined;

  constructor(parts: LiveParts, goalFiles: ChangedFiles, close: () => void) {
    const { theme } = parts.session.ctx.ui;
    const bottom = new BottomLine(theme);
    this.#parts = parts;
    this.#theme = theme;
    this.#close = close;
    this.#bottom = bottom;
    this.#detail = new PanelDetail(parts.runtime, parts.tui, theme, goalFiles);
    this.#actions = new PanelActions(parts, {
      askText: (...question) => bottom.askText(...question),
      askYes: (label) => bottom.askYes(label),
      tell: (outcome) => bottom.tell(outcome),
      showDiff: (...diff) => this.#showDiff(...diff),
    });
    this.refresh();
  }

  get hasDraft(): boolean {
    return this.#bottom.hasDraft;
  }

  /** Shows a diff, and closes when the user leaves it. */
  showOnly(title: string, range: Range): void {
    void this.#tell(this.#showDiff(title, range).then(() => void this.#close()));
  }

  /** Takes in a change of state or progress. */
  refresh(): void {
    const { state } = this.#parts.runtime.store;
    const index = this.#selected ? this.#rows.indexOf(this.#selected) : 0;
    if (state !== this.#state) {
      this.#state = state;
      this.#sections = sectionsOf(state);
      this.#rows = this.#sections.flatMap(({ rows }) => rows);
    }
    this.#select(this.#rows.find(({ id }) => id === this.#selected?.id) ?? this.#rows[index] ?? this.#rows.at(-1));
  }

  invalidate(): void {
    this.#detail.invalidate();
    this.#diff?.view?.invalidate();
  }

  render(width: number): string[] {
    const bottom = (columns: number): string[] => [
      ...this.#bottom.lines(this.#hints(), columns, this.focused),
      ...(this.waitingDialog === undefined
        ? []
        : [
            ` ${this.#theme.fg("warning", `? A dialog waits until you have finished: ${plainLine(this.waitingDialog)}`)}`,
          ]),
    ];
    this.#diff?.view?.resize(width);
    const screen = this.#diff?.view?.screen(bottom) ?? this.#screen(bottom);
    return screenLines(screen, this.#theme, width, this.#parts.tui.terminal.rows);
  }

  handleMouse({ wheelDelta }: TuiMouseEvent): TuiMouseEventResult | undefined {
    if (wheelDelta) (this.#diff?.view ?? this.#detail).scroll(wheelDelta);
    return wheelDelta ? { handled: true, render: true } : undefined;
  }

  handleInput(data: string): void {
    const key = parseKey(data) ?? "";
    if (this.#bottom.handleInput(data, this.#diff !== undefined)) return;
    if (this.#diff) {
      if (["escape", "ctrl+c", "q", "d"].includes(key) && !this.#diff.isQuestion) this.#diff.leave();
      else this.#diff.view?.handleKey(key);
    } else if (key === "ctrl+c" || (key === "escape" && this.#mode === "list")) this.#close();
    else if (this.#mode === "help" && scrollOf(key, 4))
      this.#helpTop = Math.max(0, Math.min(this.#helpTop + scrollOf(key, 4), helpLines(this.#theme).length - 1));
    else if (key === "escape" || this.#mode === "help") this.#mode = "list";
    else if (key === "?" || key === "shift+/" || key === "shift+?") this.#mode = "help";
    else if (key === "enter") this.#mode = this.#mode === "zoom" ? "list" : "zoom";
    else this.#onKey(key);
  }

  #onKey(key: string): void {
    const row = this.#selected;
    const step = key === "up" ? -1 : key === "down" ? 1 : 0;
    if (!row) return;
    if (step && this.#mode === "list") this.#select(this.#rows[this.#rows.indexOf(row) + step] ?? row);
    else if (key === "tab") {
      const current = this.#sections.findIndex(({ rows }) => rows.includes(row));
      this.#select(this.#sections.slice(current + 1).find(({ rows }) => rows.length > 0)?.rows[0] ?? this.#rows[0]);
    } else if (key === "t" || key === "o" || key === "ctrl+o") {
      const toggled = key === "t" ? "thinking" : "toolDetails";
      this.#detail.display[toggled] = !this.#detail.display[toggled];
      this.#detail.invalidate();
    } else if (key.length === 1) void this.#tell(this.#actions.run(key, row));
    else this.#detail.handleKey(key);
  }

  async #tell(action: Promise<{ ok: boolean; message: string } | undefined>): Promise<void> {
    const outcome = await action.catch((error: unknown) => ({ ok: false, message: messageOf(error) }));
    if (outcome) this.#bottom.tell({ ...outcome, message: causeOf(outcome.message) });
    this.#parts.tui.requestRender();
  }

  async #showDiff(title: string, range: Range, question?: string): Promise<boolean> {
    // The user has gone on to something else while it was being worked out.
    if (this.#diff || this.#bottom.isAsking) return false;
    const left = Promise.withResolvers<false>();
    const diff: OpenDiff = { isQuestion: false, leave: () => left.resolve(false) };
    this.#diff = diff;
    try {
      const read = await Promise.race([readDiff(range), left.promise]);
      if (!read) return false;
      Object.assign(diff, { view: new DiffView(title, read, this.#theme), isQuestion: question !== undefined });
      this.#parts.tui.requestRender();
      return await (question ? this.#bottom.askYes(question) : left.promise);
    } finally {
      this.#diff = undefined;
      this.#parts.tui.requestRender();
    }
  }

  #select(row: Row | undefined): void {
    this.#selected = row;
    this.#detail.show(row);
  }

  #screen(bottom: Screen["bottom"]): Screen {
    const { runtime } = this.#parts;
    const { state } = runtime.store;
    const theme = this.#theme;
    const threads = this.#rows.flatMap((row) => (row.kind === "thread" ? [row.thread] : []));
    const data = {
      state,
      sections: this.#sections,
      selected: this.#selected,
      cardOf: (thread: Thread) => cardOf(runtime, thread),
    };
    const list = {
      pane: (width: number, height: number) => listLines(data, theme, width, height),
      rows: listLength(this.#sections),
      maxWidth: 56,
    };
    const cost = state.goal ? runtime.store.spend().cost : threads.reduce((sum, { usage }) => sum + usage.cost, 0);
    return {
      title: `${theme.bold(theme.fg("accent", this.#mode === "help" ? "Keys" : "Weft"))}  ${countsLine(threads, theme)}`,
      corner: () => theme.fg("text", formatCost(cost)),
      list: this.#mode === "list" && this.#selected ? list : undefined,
      detail: (width, height) =>
        this.#mode === "help"
          ? paddedPane(helpLines(theme).slice(this.#helpTop), width)
          : this.#detail.render(width, height),
      prefers: "list",
      bottom,
    };
  }

  #hints(): string[] {
    const row = this.#selected;
    if (this.#diff)
      return [...(this.#diff.isQuestion ? [] : ["esc back"]), ...(this.#diff.view?.hints ?? ["… reading the diff"])];
    if (this.#bottom.isAsking) return [];
    if (this.#mode === "help") return ["esc back"];
    const ofTranscript =
      row?.kind === "thread"
        ? ["t thinking", "o details", this.#detail.isFollowing ? "pgup scroll" : "end follow"]
        : [];
    const moving = this.#mode === "zoom" ? ["↑↓ scroll"] : ["↑↓ select", "enter zoom", "tab next section"];
    const actions = row ? hintsFor(row, this.#parts.runtime.store.state) : [];
    return [this.#mode === "zoom" ? "esc back" : "esc close", ...actions, ...moving, ...ofTranscript, "? help"];
  }
}
