/** Lets callers through in order, a few for each turn of the event loop, so that a crowd cannot freeze the terminal. */
export function turnstile(perTurn: number): () => Promise<void> {
  const waiting: Array<() => void> = [];
  let passed = 0;
  const nextTurn = (): void => {
    const admitted = waiting.splice(0, perTurn);
    passed = admitted.length;
    if (passed > 0) setImmediate(nextTurn);
    for (const admit of admitted) admit();
  };
  return () =>
    new Promise((resolve) => {
      if (passed === 0) setImmediate(nextTurn);
      if (passed++ < perTurn) resolve();
      else waiting.push(resolve);
    });
}
