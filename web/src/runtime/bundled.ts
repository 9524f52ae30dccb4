/**
 * Pyodide refuses a classic worker because it cannot import its own modules there. Ours has them bundled in,
 * and is classic because only that kind starts from a blob on file:// in every browser. Pyodide tells the
 * two apart by whether `importScripts` throws, so this must run before Pyodide's modules do.
 */
Object.assign(globalThis, {
  importScripts() {
    // An Error would have a stack trace, for which Chromium parses the whole worker again.
    throw "This worker imports no scripts.";
  },
});
