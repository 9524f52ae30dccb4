// Rewrites Pyodide's WebAssembly to start sooner and to be optimised once.
// Neither change alters what it computes, and the build and the tests under Node run the result too.
//
// Unused exports go, with the functions that only they reach. An export stays if NumPy or Pyodide imports
// it, or Pyodide's script uses it. So no compiled package but NumPy can be linked. To add one, have
// page/runtime/pyodide.py give its libraries to this script.
//
// Indirect calls go through routers, one small function for each signature. Chromium guesses an indirect
// call's target, and when a guess fails it optimises the whole function again. For CPython's main loop that
// takes 0.3 s, and without routers it happens about six times during start-up and the first drag. A router
// sees so many targets that it gets no guess. Chromium's --js-flags=--trace-deopt shows the failed guesses.
//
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
