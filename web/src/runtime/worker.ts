/** The worker that Python runs in. It is bundled by itself and travels in the page's first runtime block. */

import type { PyodideAPI } from "pyodide";
import type { PyBuffer, PyCallable, PyProxy } from "pyodide/ffi";
import { type Files, unpack } from "./archive";
import { boot } from "./boot";
import type { ArchiveName, FromWorker, Question, ToWorker } from "./protocol";

// Returns an exception's message in place of raising it, so that no traceback keeps its frames alive.
const ENTRY_POINT = `
import gc
from tokenfields.explorer.bridge import handle

# Collection has been off so far, and what importing has made never needs to be looked at again.
gc.freeze()
gc.enable()

def call(request, payload=None):
    try:
        return handle(request, None if payload is None else payload.to_bytes())
    except Exception as error:
        if not isinstance(error, ValueError):
            import traceback
            traceback.print_exc()
        return str(error) or type(error).__name__

call
`;

/** Pyodide has no public way to reach its heap. */
type Internals = { _module: { HEAPU8: Uint8Array; memory: WebAssembly.Memory } };

const deliver = new Map<ArchiveName, (base64: string) => void>();
const python = start();
python.catch(die);
addEventListener("unhandledrejection", (event) => die(event.reason));

addEventListener("message", async ({ data }: MessageEvent<ToWorker>) => {
  if (data.kind === "archive") return deliver.get(data.name)?.(data.base64);
  try {
    const started = await python;
    const value = data.kind === "equip" ? await equip(started.pyodide) : answer(data, started);
    if (typeof value === "string") send({ id: data.id, error: value });
    else send({ id: data.id, value }, value instanceof Uint8Array ? [value.buffer] : []);
  } catch (error) {
    die(error);
  }
});

async function start(): Promise<{ pyodide: PyodideAPI; call: PyCallable }> {
  const interpreter = archive("interpreter");
  const modules = [archive("library"), archive("imports"), archive("application")];
  const pyodide = await boot(interpreter, modules);
  return { pyodide, call: pyodide.runPython(ENTRY_POINT) };
}

function archive(name: ArchiveName): Promise<Files> {
  return new Promise<string>((resolve) => deliver.set(name, resolve))
    .finally(() => deliver.delete(name))
    .then(unpack);
}

async function equip(pyodide: PyodideAPI): Promise<void> {
  const { modelTools } = await import("./model-tools");
  const tools = await modelTools((pyodide as unknown as Internals)._module.memory);
  pyodide.runPython("from tokenfields.explorer.bridge import hosts\nhosts.append")(tools);
}

/** A string is the message of a Python exception. */
function answer(
  question: Exclude<Question, { kind: "equip" }>,
  { pyodide, call }: Awaited<typeof python>,
): unknown {
  if (question.kind === "start") return undefined;
  if (question.kind === "memory") return (pyodide as unknown as Internals)._module.HEAPU8.length;
  const result: string | (PyProxy & PyBuffer) = call(question.request, question.payload);
  if (typeof result === "string") return result;
  try {
    return result.toJs();
  } finally {
    result.destroy();
  }
}

function send(message: FromWorker, transfer: Transferable[] = []): void {
  postMessage(message, { transfer });
}

function die(reason: unknown): void {
  console.error(reason);
  const message = reason instanceof Error ? reason.message : String(reason);
  // A Python traceback names its cause in its last line.
  send({ fatal: message.trim().split("\n").at(-1) ?? message });
}
