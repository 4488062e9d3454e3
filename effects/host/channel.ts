import type { Favour, FromHost } from "./protocol.ts";

const awaited = new Map<number, (value: unknown) => void>();
let lastFavourId = 0;

/** Sends to the parent. Once it is gone, messages are dropped. */
export function send(message: FromHost): void {
  if (process.connected) process.send?.(message, () => {});
}

/** Asks the parent for a favour. An abort withdraws it and yields `undefined`. */
export function askFavour(threadId: string, favour: Favour, signal: AbortSignal): Promise<unknown> {
  if (signal.aborted || !process.connected) return Promise.resolve(undefined);
  const favourId = ++lastFavourId;
  const { promise, resolve } = Promise.withResolvers<unknown>();
  const withdraw = (): void => {
    send({ type: "withdraw", favourId });
    resolve(undefined);
  };
  awaited.set(favourId, resolve);
  signal.addEventListener("abort", withdraw);
  send({ type: "favour", favourId, threadId, favour });
  return promise.finally(() => {
    awaited.delete(favourId);
    signal.removeEventListener("abort", withdraw);
  });
}

export const receiveAnswer = (favourId: number, value: unknown): void => awaited.get(favourId)?.(value);
