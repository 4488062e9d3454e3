let lastImport: Promise<unknown> = Promise.resolve();

/**
 * Wraps a dynamic import so that it runs once, and never alongside another.
 * Pi's loader hands a half-evaluated module to the second of two overlapping imports.
 */
export function lazy<Module>(load: () => Promise<Module>): () => Promise<Module> {
  let loading: Promise<Module> | undefined;
  return () => {
    if (!loading) {
      loading = lastImport.then(load, load);
      lastImport = loading;
    }
    return loading;
  };
}
