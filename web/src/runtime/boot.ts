/** Starts Pyodide inside the worker from unpacked files, with no request of any kind. */

import "./bundled";
import { loadPyodide, type PyodideAPI } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";
import type { Files } from "./archive";
import { cannotRun } from "./messages";

/** Never fetched: `serveFromMemory` answers for everything below it. */
const ORIGIN = "inline://pyodide/";
const LIBRARY = "/library";

/** The WebAssembly compiles while `modules`, which come later in the file, are still on their way. */
export function boot(interpreter: Files, modules: Promise<Files>[]): Promise<PyodideAPI> {
  serveFromMemory(interpreter);
  return new Promise((resolve, reject) => {
    onInstantiationFailure((error) => reject(cannotRun(error)));
    loadPyodide({
      indexURL: ORIGIN,
      createPyodideModule,
      lockFileContents: new TextDecoder().decode(interpreter.get("pyodide-lock.json")),
      env: { PYTHONPATH: LIBRARY, PYTHONOPTIMIZE: "2" },
      // Pyodide carries on after this hook fails, so on failure it is left waiting.
      fsInit: (FS) => new Promise((done) => install(FS, modules).then(done, reject)),
    }).then(resolve, reject);
  });
}

async function install(FS: PyodideAPI["FS"], modules: Promise<Files>[]): Promise<void> {
  for (const files of modules) {
    for (const [name, bytes] of await files) {
      const path = `${LIBRARY}/${name}`;
      FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
      FS.writeFile(path, bytes, { canOwn: true });
    }
  }
}

/** Pyodide fetches its WebAssembly and a zipped standard library. Ours is unzipped, so that one is empty. */
function serveFromMemory(files: Files): void {
  const headers = { "Content-Type": "application/wasm" };
  globalThis.fetch = async (url) => new Response(files.get(String(url).replace(ORIGIN, "")), { headers });
}

/** When its WebAssembly fails to instantiate, Pyodide only logs it and its promise never settles. */
function onInstantiationFailure(report: (error: unknown) => void): void {
  const instantiate = WebAssembly.instantiateStreaming;
  WebAssembly.instantiateStreaming = (source, imports) => {
    const result = instantiate(source, imports);
    result.catch(report);
    return result;
  };
}
