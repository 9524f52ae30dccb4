// Rewrites Pyodide's WebAssembly to start sooner and to be optimised once. docs/runtime.md says how and why.
// Usage: node tune-wasm.mjs in.wasm its-script.mjs out.wasm [each library that will be linked to it …]

import { readFileSync, writeFileSync } from "node:fs";
import { read, write } from "./wasm/module.mjs";
import { dropUnused, routeCalls } from "./wasm/rewrites.mjs";
import { mentions, withoutUnusedCopies } from "./wasm/script.mjs";

const [source, script, target, ...libraries] = process.argv.slice(2);

const imported = new Set(
  [source, ...libraries].flatMap((path) =>
    WebAssembly.Module.imports(new WebAssembly.Module(readFileSync(path))).map(({ name }) => name),
  ),
);

const named = mentions(withoutUnusedCopies(readFileSync(script, "utf8")));

const module = read(readFileSync(source));
dropUnused(module, (name) => imported.has(name) || named.has(name));
routeCalls(module);
const tuned = write(module);
new WebAssembly.Module(tuned); // throws if it is not valid
writeFileSync(target, tuned);
