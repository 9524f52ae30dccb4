/**
 * Python in a worker, started from the runtime blocks at the end of the page.
 *
 * The blocks are inert `<script data-runtime>` elements that come late in the file, so the page draws first.
 * Each goes to the worker as soon as the parser has passed it, so the WebAssembly is unpacked and compiled
 * while the rest downloads. They are split so that a change rebuilds only its own:
 *
 * - `worker` is our worker with Pyodide's JavaScript, in gzip. The others are in Zstandard.
 * - `interpreter` is Pyodide's WebAssembly, as scripts/tune-wasm.mjs rewrites it.
 * - `library` is what the interpreter and NumPy import.
 * - `imports` is whatever else our code imports.
 * - `application` is our packages.
 */

import { fromBase64 } from "./base64";
import { readBlock } from "./blocks";
import { ARCHIVES, DAMAGED, type FromWorker, type Question, type ToWorker } from "./protocol";

export interface Python {
  /**
   * Runs `tokenfields.explorer.bridge.handle`, and rejects with the message of any exception.
   * The payload's buffer moves to the worker, so the caller cannot use it afterwards.
   */
  call(request: string, payload?: Uint8Array): Promise<Uint8Array>;
  /** The size of the WebAssembly heap in bytes. */
  memory(): Promise<number>;
  /** Gives Python what a live model needs of JavaScript. It is not set up at the start, to keep that short. */
  equip(): Promise<void>;
  /** Ends the worker at once. Pending and later calls reject with `PythonStopped`. */
  stop(): void;
}

/** The worker was stopped or has died, as opposed to Python having refused one request. */
export class PythonStopped extends Error {}

/** How long start-up may take once the whole file has arrived. */
const PATIENCE_SECONDS = 60;

/** Rejects with a message for the reader if Python cannot start. It may be called again after `stop`. */
export async function startPython(): Promise<Python> {
  if (typeof WebAssembly === "undefined") {
    throw new Error("Python needs WebAssembly, which this browser lacks or has turned off.");
  }
  if (typeof DecompressionStream === "undefined") throw new Error("This browser is too old to run Python.");
  const connection = new Connection(await spawn(await readBlock("worker")));
  try {
    for (const name of ARCHIVES) connection.send({ kind: "archive", name, base64: await readBlock(name) });
    await started(connection);
  } catch (error) {
    connection.close("Python did not start.");
    throw error;
  }
  return {
    call: (request, payload) =>
      connection.ask({ kind: "call", request, payload }, payload ? [payload.buffer as ArrayBuffer] : []),
    memory: () => connection.ask({ kind: "memory" }),
    equip: () => connection.ask({ kind: "equip" }),
    stop: () => connection.close("Python was stopped."),
  };
}

async function spawn(base64: string): Promise<Worker> {
  const url = URL.createObjectURL(new Blob([await gunzip(base64)], { type: "text/javascript" }));
  try {
    const worker = new Worker(url);
    // The worker reads the blob some time after the constructor has returned.
    worker.addEventListener("message", () => URL.revokeObjectURL(url), { once: true });
    return worker;
  } catch {
    throw new Error("Python needs a web worker, which this browser lacks or has turned off.");
  }
}

async function gunzip(base64: string): Promise<ArrayBuffer> {
  try {
    const packed = new Response(fromBase64(base64)).body;
    return await new Response(packed?.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  } catch {
    throw new Error(DAMAGED);
  }
}

/** The watchdog counts ticks and not the clock, so a frozen tab or a sleeping laptop does not trip it. */
async function started(connection: Connection): Promise<void> {
  let seconds = 0;
  const watchdog = setInterval(() => {
    seconds += 1;
    if (seconds >= PATIENCE_SECONDS) connection.close(`Python did not start within ${seconds} seconds.`);
  }, 1000);
  try {
    await connection.ask({ kind: "start" });
  } finally {
    clearInterval(watchdog);
  }
}

/** Matches the worker's answers to their questions. */
class Connection {
  readonly #worker: Worker;
  readonly #pending = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  #nextId = 0;
  #closed: PythonStopped | undefined;

  constructor(worker: Worker) {
    this.#worker = worker;
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => this.#receive(data);
    worker.onmessageerror = () => this.close("An answer from Python was lost.");
    worker.onerror = (event) => {
      event.preventDefault();
      // A worker whose script was refused reports an event with no message.
      this.close(
        event.message
          ? `Python's worker failed (${event.message}).`
          : "Python needs a web worker, and this browser has blocked it.",
      );
    };
  }

  send(message: ToWorker, transfer: Transferable[] = []): void {
    if (this.#closed) throw this.#closed;
    this.#worker.postMessage(message, transfer);
  }

  ask<Value>(question: Question, transfer?: Transferable[]): Promise<Value> {
    return new Promise((resolve, reject) => {
      const id = this.#nextId++;
      this.send({ ...question, id }, transfer);
      this.#pending.set(id, { resolve, reject });
    });
  }

  close(reason: string): void {
    this.#closed ??= new PythonStopped(reason);
    this.#worker.terminate();
    for (const { reject } of this.#pending.values()) reject(this.#closed);
    this.#pending.clear();
  }

  #receive(message: FromWorker): void {
    if ("fatal" in message) {
      this.close(message.fatal);
      return;
    }
    const waiting = this.#pending.get(message.id);
    this.#pending.delete(message.id);
    if ("error" in message) waiting?.reject(new Error(message.error));
    else waiting?.resolve(message.value);
  }
}
