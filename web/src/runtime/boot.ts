/** Starts Pyodide inside the worker from unpacked files, with no request of any kind. */

import "./bundled";
import { loadPyodide, type PyodideAPI } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";
import type { Files } from "./archive";

/** Never fetched: `serveFromMemory` answers for everything below it. */
const ORIGIN = "inline://pyodide/";
const LIBRARY = "/library";

/** The WebAssembly compiles while `modules`, which come later in the file, are still on their way. */
export function boot(interpreter: Files, modules: Promise<Files>[]): Promise<PyodideAPI> {
  serveFromMemory(interpreter);
  const failure = instantiationFailure();
  const loading = loadPyodide({
    indexURL: ORIGIN,
    createPyodideModule,
    lockFileContents: new TextDecoder().decode(interpreter.get("pyodide-lock.json")),
    env: { PYTHONPATH: LIBRARY, PYTHONOPTIMIZE: "2" },
    async fsInit(FS) {
      for (const files of await Promise.all(modules)) {
        for (const [name, bytes] of files) {
          const path = `${LIBRARY}/${name}`;
          FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
          FS.writeFile(path, bytes, { canOwn: true });
        }
      }
    },
  });
  return Promise.race([loading, failure]);
}

/** Pyodide fetches its WebAssembly and a zipped standard library. Ours is unzipped, so that one is empty. */
function serveFromMemory(files: Files): void {
  const headers = { "Content-Type": "application/wasm" };
  globalThis.fetch = async (url) => new Response(files.get(String(url).replace(ORIGIN, "")), { headers });
}

/** When its WebAssembly fails to instantiate, Pyodide only logs it and its promise never settles. */
function instantiationFailure(): Promise<never> {
  return new Promise((_, reject) => {
    const instantiate = WebAssembly.instantiateStreaming;
    WebAssembly.instantiateStreaming = (source, imports) => {
      const result = instantiate(source, imports);
      result.catch((error) => reject(new Error(`This browser cannot run Python's WebAssembly (${error}).`)));
      return result;
    };
  });
}
