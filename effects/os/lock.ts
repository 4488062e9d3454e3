import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digest, weftPath } from "./paths.ts";
import { identityOf, startedAfter } from "./processes.ts";

/**
 * A lock between processes that ends with its owner, so that a dead owner's is free at once.
 * Each contender leaves a ticket and then looks for others; of two at the same instant neither wins, never both.
 * Lock libraries go by age instead, which would make the user wait after a crash and lose the lock in a long pause.
 */
export class Lock {
  readonly #folder: string;
  #ticket: string | undefined;
  #shared: string | undefined;
  #confirmed: string | undefined;

  /** `subject` is what is locked, such as a path. */
  constructor(subject: string) {
    this.#folder = weftPath("locks", digest(subject));
  }

  /** Takes the lock, or returns the label of whoever holds it. */
  tryAcquire(label: string): string | undefined {
    if (this.#ticket) return undefined;
    const holder = this.holder();
    if (holder) return holder;
    this.join(label);
    const rival = this.holder();
    if (rival) this.release();
    return rival;
  }

  /** Holds it beside whoever else does. */
  join(label: string): void {
    this.#ticket ??= `${identityOf(process.pid)}_${randomUUID()}`;
    this.#write(this.#ticket, label);
  }

  /** Keeps the lock held while that process lives, even after a release or the death of this one. */
  shareWith(pid: number, label: string): void {
    const identity = identityOf(pid);
    this.#shared = identity && `${identity}_shared`;
    if (this.#shared) this.#write(this.#shared, label);
  }

  unshare(): void {
    if (this.#shared) rmSync(join(this.#folder, this.#shared), { force: true });
    this.#shared = undefined;
  }

  release(): void {
    if (this.#ticket) rmSync(join(this.#folder, this.#ticket), { force: true });
    this.#ticket = undefined;
  }

  /** Stays held without this object, and returns the file whose removal releases it. */
  handOver(): string[] {
    const tickets = this.#ticket ? [join(this.#folder, this.#ticket)] : [];
    this.#ticket = undefined;
    return tickets;
  }

  #write(ticket: string, label: string): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.#folder, ticket), label);
  }

  /** The label of whoever else holds the lock. */
  holder(): string | undefined {
    for (const ticket of existsSync(this.#folder) ? readdirSync(this.#folder) : []) {
      if (ticket === this.#ticket || ticket === this.#shared) continue;
      const path = join(this.#folder, ticket);
      const pid = Number.parseInt(ticket, 10);
      const identity = pid > 0 && identityOf(pid);
      try {
        const isLive = identity && ticket.startsWith(`${identity}_`);
        // Asking the system is slow, so each holder is asked about once.
        if (isLive && (ticket === this.#confirmed || !startedAfter(pid, statSync(path).mtimeMs)))
          this.#confirmed = ticket;
        if (isLive && ticket === this.#confirmed) return `${readFileSync(path, "utf8")} (process ${pid})`;
        rmSync(path);
      } catch {
        // Its owner has just released it.
      }
    }
    return undefined;
  }
}

export const sessionLock = (sessionId: string): Lock => new Lock(`session ${sessionId}`);
export const checkoutLock = (checkout: string): Lock => new Lock(`checkout ${checkout}`);
