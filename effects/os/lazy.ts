import { serial } from "./batches.ts";

const inTurn = serial();

/**
 * Wraps a dynamic import so that it runs once, and never alongside another.
 * Pi's loader hands a half-evaluated module to the second of two overlapping imports.
 */
export function lazy<Module>(load: () => Promise<Module>): () => Promise<Module> {
  let loading: Promise<Module> | undefined;
  return () => {
    loading ??= inTurn(load);
    return loading;
  };
}
