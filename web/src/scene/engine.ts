/** Python's life in the page: starting it, asking it things, and saying so when it fails. */

import { reason, warn } from "../messages";
import { type Python, PythonStopped, startPython } from "../runtime/python";
import { unpack } from "./wire";

const PATIENCE_SECONDS = 120;

export class Engine {
  state: "loading" | "ready" | "failed" = "loading";
  readonly #python: Promise<Python>;
  readonly #onChange: () => void;
  #silentSeconds = 0;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
    this.#python = startPython();
    this.#python.then(
      () => {
        performance.mark("engine-ready");
        this.#become("ready");
      },
      (error) => this.#fail(reason(error)),
    );
  }

  /** Rejects, with the cause, if Python cannot start. */
  async ready(): Promise<void> {
    await this.#python;
  }

  async memory(): Promise<number> {
    return (await this.#python).memory();
  }

  /** One operation of `explorer/bridge.py`. */
  async ask<Answer>(op: string, details: object, payload?: Uint8Array): Promise<Answer> {
    const python = await this.#python;
    // Counting ticks and not the clock, a frozen tab or a sleeping laptop does not look like a hang.
    const watchdog = setInterval(() => {
      if (++this.#silentSeconds < PATIENCE_SECONDS) return;
      this.#fail(`Python did not answer within ${PATIENCE_SECONDS} seconds.`);
      python.stop();
    }, 1000);
    try {
      const answer = unpack<Answer & { error?: string }>(
        await python.call(JSON.stringify({ op, ...details }), payload),
      );
      if (answer.error !== undefined) throw new Error(answer.error);
      return answer;
    } catch (error) {
      if (error instanceof PythonStopped) this.#fail(error.message);
      throw error;
    } finally {
      clearInterval(watchdog);
      this.#silentSeconds = 0;
    }
  }

  #fail(cause: string): void {
    if (this.state === "failed") return;
    warn("engine", `${cause} The demos still work, but nothing new can be computed.`);
    this.#become("failed");
  }

  #become(state: Engine["state"]): void {
    this.state = state;
    document.documentElement.dataset.engine = state;
    this.#onChange();
  }
}
