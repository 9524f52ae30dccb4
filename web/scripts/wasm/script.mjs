// The script that Emscripten wrote for Pyodide's WebAssembly.

// It declares a variable for each exported function, and copies the function to it, whether it is used or not.
const COPY = /\b(\w+)=Module\["\1"\]=wasmExports\["\w+"\];/g;
const DECLARATIONS = /\bvar (\w+(?:,\w+){100,});/g;

/** How often each word stands in a text. */
export function mentions(text) {
  const counts = new Map();
  for (const [word] of text.matchAll(/\w+/g)) counts.set(word, (counts.get(word) ?? 0) + 1);
  return counts;
}

/** The script without the variables that it never reads. They are about a third of it. */
export function withoutUnusedCopies(script) {
  const counts = mentions(script.replace(COPY, ""));
  const unused = new Set(
    [...script.matchAll(COPY)].map(([, name]) => name).filter((name) => counts.get(name) === 1),
  );
  return script
    .replace(COPY, (copy, name) => (unused.has(name) ? "" : copy))
    .replace(DECLARATIONS, (_, names) => `var ${names.split(",").filter((name) => !unused.has(name))};`);
}
