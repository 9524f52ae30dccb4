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

/** The script as a live model needs it, whose weights take most of the memory. */
export function forLargeHeaps(script) {
  const repairs = [
    // Pyodide passes bytes and strings by addresses that it takes for signed, so those beyond 2 GB go wrong.
    [/(HEAPU?8\.(?:subarray|slice))\((\w+),\2\+/g, "$1($2>>>0,($2>>>0)+"],
    [/(HEAPU8\.set\(bufferAsUint8Array\(buf\),ptr)\)/g, "$1>>>0)"],
    // The memory never shrinks, and would grow by up to 96 MB more than was asked for.
    [/requestedSize\+100663296/g, `requestedSize+${4 * 2 ** 20}`],
  ];
  return repairs.reduce((text, [pattern, repaired]) => {
    if (text.search(pattern) < 0) throw new Error(`Pyodide's script no longer has ${pattern}.`);
    return text.replace(pattern, repaired);
  }, script);
}
