/** Tells each subscriber every change, in order, whatever the others do. */
export class Subscribers<Change> {
  readonly #onError: (error: unknown) => void;
  readonly #all = new Map<(change: Change) => void, (() => void) | undefined>();
  readonly #unpublished: Change[] = [];
  closed = false;

  constructor(onError: (error: unknown) => void) {
    this.#onError = onError;
  }

  add(subscriber: (change: Change) => void, onClose?: () => void): () => void {
    this.#all.set(subscriber, onClose);
    return () => this.#all.delete(subscriber);
  }

  /** A change that a subscriber makes is queued behind the current one. */
  publish(change: Change): void {
    if (this.#unpublished.push(change) > 1) return;
    for (const next of this.#unpublished) {
      for (const subscriber of this.#all.keys()) this.#isolate(() => subscriber(next));
    }
    this.#unpublished.length = 0;
  }

  close(): void {
    const closers = [...this.#all.values()];
    this.closed = true;
    this.#all.clear();
    for (const onClose of closers) this.#isolate(() => onClose?.());
  }

  #isolate(call: () => void): void {
    try {
      call();
    } catch (error) {
      this.#onError(error);
    }
  }
}
