import type { Item } from "./transcript-items.ts";

/** A row of the transcript: a line of an item. */
interface Place {
  item: number;
  line: number;
}

/** A window onto a transcript of any length. Only the items in view are ever laid out. */
export class TranscriptView {
  readonly #layOut: (item: Item, width: number) => readonly string[];
  #laidOut = new WeakMap<Item, readonly string[]>();
  #items: readonly Item[] = [];
  #width = 0;
  #height = 0;
  /** The top row. Without one, the view follows the end. */
  #top: Place | undefined;

  constructor(layOut: (item: Item, width: number) => readonly string[]) {
    this.#layOut = layOut;
  }

  get isFollowing(): boolean {
    return this.#top === undefined;
  }

  invalidate(): void {
    this.#laidOut = new WeakMap();
  }

  follow(): void {
    this.#top = undefined;
  }

  toStart(): void {
    this.#moveTo({ item: 0, line: 0 });
  }

  scroll(rows: number): void {
    this.#moveTo(this.#shifted(this.#top ?? this.#lastTop(), rows));
  }

  render(items: readonly Item[], width: number, height: number): string[] {
    if (width !== this.#width) this.invalidate();
    [this.#items, this.#width, this.#height] = [items, width, height];
    const top = this.#top ?? this.#lastTop();
    const rows = this.#linesOf(top.item).slice(top.line, top.line + height);
    for (let item = top.item + 1; item < items.length && rows.length < height; item++) {
      rows.push(...this.#linesOf(item).slice(0, height - rows.length));
    }
    return rows;
  }

  #moveTo(place: Place): void {
    const last = this.#lastTop();
    this.#top = place.item < last.item || (place.item === last.item && place.line < last.line) ? place : undefined;
  }

  #lastTop(): Place {
    return this.#shifted({ item: this.#items.length, line: 0 }, -this.#height);
  }

  #shifted(from: Place, rows: number): Place {
    let { item } = from;
    let line = from.line + rows;
    while (line < 0 && item > 0) line += this.#linesOf(--item).length;
    while (item < this.#items.length && line >= this.#linesOf(item).length) line -= this.#linesOf(item++).length;
    return { item, line: Math.max(0, line) };
  }

  #linesOf(index: number): readonly string[] {
    const item = this.#items[index];
    if (!item) return [];
    const lines = this.#laidOut.get(item) ?? this.#layOut(item, this.#width);
    this.#laidOut.set(item, lines);
    return lines;
  }
}
