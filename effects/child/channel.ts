import type { FromHost, ParentRequest } from "./protocol.ts";

const awaited = new Map<number, (value: unknown) => void>();
let lastRequestId = 0;

/** Sends to the parent. Once it is gone, messages are dropped. */
export function send(message: FromHost): void {
  if (process.connected) process.send?.(message, () => {});
}

/** Asks the parent for what only it can do. An abort withdraws it and yields `undefined`. */
export function requestFromParent(threadId: string, request: ParentRequest, signal: AbortSignal): Promise<unknown> {
  if (signal.aborted || !process.connected) return Promise.resolve(undefined);
  const requestId = ++lastRequestId;
  const { promise, resolve } = Promise.withResolvers<unknown>();
  const withdraw = (): void => {
    send({ type: "withdraw", requestId });
    resolve(undefined);
  };
  awaited.set(requestId, resolve);
  signal.addEventListener("abort", withdraw);
  send({ type: "request", requestId, threadId, request });
  return promise.finally(() => {
    awaited.delete(requestId);
    signal.removeEventListener("abort", withdraw);
  });
}

export const receiveAnswer = (requestId: number, value: unknown): void => awaited.get(requestId)?.(value);

/** The parent is gone, and will answer nothing more. */
export function abandonRequests(): void {
  for (const resolve of awaited.values()) resolve(undefined);
}
