/**
 * Pyodide refuses a classic worker because it cannot import its own modules there. Ours has them bundled in,
 * and is classic because only that kind starts from a blob on file:// in every browser. Pyodide tells the
 * two apart by `importScripts`, so this must run before Pyodide's modules do.
 */
Object.assign(globalThis, { importScripts: undefined });
