/** Lets callers through in order, a few for each tick of the event loop, so that a crowd cannot freeze the terminal. */
export function tickLimiter(perTick: number): () => Promise<void> {
  const waiting: Array<() => void> = [];
  let passed = 0;
  const nextTick = (): void => {
    const admitted = waiting.splice(0, perTick);
    passed = admitted.length;
    if (passed > 0) setImmediate(nextTick);
    for (const admit of admitted) admit();
  };
  return () =>
    new Promise((resolve) => {
      if (passed === 0) setImmediate(nextTick);
      if (passed++ < perTick) resolve();
      else waiting.push(resolve);
    });
}
