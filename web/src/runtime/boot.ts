/** Starts Pyodide inside the worker from unpacked files, with no request of any kind. */

import "./bundled";
import { loadPyodide, type PyodideAPI } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";
import type { Files } from "./archive";
import { cannotRun } from "./protocol";

/** Never fetched: `answerFetches` answers for everything below it. */
const ORIGIN = "inline://pyodide/";
const LIBRARY = "/library";
/** Starting makes no garbage. Whoever imports the last module turns collection on again. */
const FIRST_CODE = "import gc; gc.disable()";

/** Each step starts as soon as it can, while the files that come later in the page are still on their way. */
export function boot(interpreter: Promise<Files>, modules: Promise<Files>[]): Promise<PyodideAPI> {
  answerFetches();
  return new Promise((resolve, reject) => {
    interpreter.catch(reject);
    const file = async (name: string) => (await interpreter).get(name) ?? new Uint8Array();
    instantiateFrom(file("pyodide.asm.wasm"), (error) => reject(cannotRun(error)));
    loadPyodide({
      indexURL: ORIGIN,
      createPyodideModule,
      lockFileContents: file("pyodide-lock.json").then((bytes) => new TextDecoder().decode(bytes)),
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
  FS.writeFile(`${LIBRARY}/sitecustomize.py`, FIRST_CODE);
}

/** Pyodide fetches its WebAssembly and a zipped standard library. It needs neither from there. */
function answerFetches(): void {
  globalThis.fetch = async () => new Response();
}

/**
 * Has Pyodide instantiate a module that is already compiling in the background. If that fails, Pyodide only
 * logs it and its promise never settles.
 */
function instantiateFrom(wasm: Promise<BufferSource>, onFailure: (error: unknown) => void): void {
  const compiled = wasm.then((bytes) => WebAssembly.compile(bytes));
  compiled.catch(onFailure);
  WebAssembly.instantiateStreaming = (_, imports) => {
    const result = compiled.then(async (module) => ({
      module,
      instance: await WebAssembly.instantiate(module, imports),
    }));
    result.catch(onFailure);
    return result;
  };
}
