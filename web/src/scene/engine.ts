/** Python's life in the page: starting it, asking it things, and saying so when it fails. */

import type { Answers, Refusal, Settings } from "../declarations";
import { Refused, reason } from "../errors";
import { type Python, PythonStopped } from "../runtime/python";
import type { Host } from "./host";
import { FOLLOWING, type PartName, PICTURE } from "./parts";
import { unpack } from "./wire";

const PATIENCE_SECONDS = 120;
const REHEARSAL: Partial<Settings> = { prune: 0.5, shift: 1 };

/** Whoever waits for long work can cancel it, and hears what share of it is done, if that is known. */
export interface Progress {
  signal: AbortSignal;
  advance(share: number | null): void;
}

const isRefusal = (answer: object | null): answer is Refusal => answer !== null && "error" in answer;

export class Engine {
  state: "loading" | "ready" | "failed" = "loading";
  readonly #python: Promise<Python>;
  readonly #host: Host;
  readonly #onChange: () => void;
  #silentSeconds = 0;
  #asked = false;
  #equipped: Promise<void> | undefined;

  constructor(python: Promise<Python>, host: Host, onChange: () => void) {
    this.#host = host;
    this.#onChange = onChange;
    this.#python = python;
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

  /**
   * Computes a toy's parts for nobody, until the first real question comes. The browser compiles each piece
   * of Python and NumPy when it is first used, which the reader's first change would otherwise wait for.
   */
  async warmUp(): Promise<void> {
    try {
      const python = await this.#python;
      for (const name of [...PICTURE, ...FOLLOWING]) {
        await new Promise((resolve) => setTimeout(resolve));
        if (this.#asked) return;
        await python.call(JSON.stringify({ op: "parts", settings: REHEARSAL, names: [name] }));
      }
    } catch {
      // Whatever went wrong is reported when Python starts, or by the first real question.
    }
  }

  async equip(): Promise<void> {
    this.#equipped ??= (await this.#python).equip();
    return this.#equipped;
  }

  async memory(): Promise<number> {
    return (await this.#python).memory();
  }

  /** One operation of `explorer/bridge.py`. Rejects with `Refused` for a user's mistake. */
  async ask<Op extends keyof Answers>(op: Op, details: object, payload?: Uint8Array): Promise<Answers[Op]> {
    this.#asked = true;
    const python = await this.#python;
    // Counting ticks and not the clock, a frozen tab or a sleeping laptop does not look like a hang.
    const watchdog = setInterval(() => {
      if (++this.#silentSeconds < PATIENCE_SECONDS) return;
      this.#fail(`Python did not answer within ${PATIENCE_SECONDS} seconds.`);
      python.stop();
    }, 1000);
    try {
      const answer = unpack<Answers[Op] | Refusal>(
        await python.call(JSON.stringify({ op, ...details }), payload),
      );
      if (isRefusal(answer)) throw new Refused(answer.error, answer.setting);
      return answer;
    } catch (error) {
      if (error instanceof PythonStopped) this.#fail(error.message);
      throw error;
    } finally {
      clearInterval(watchdog);
      this.#silentSeconds = 0;
    }
  }

  /**
   * Has Python write a file for `details.settings`, and returns its text in pieces. Each piece is a request
   * of its own, so other questions are answered in between, and they do not change what is written.
   */
  async write(
    op: "report" | "table" | "scene",
    details: { settings: Settings; names?: PartName[] },
    progress?: Progress,
  ): Promise<string[]> {
    let { text, share, ticket } = await this.ask(op, details);
    const pieces = [text];
    while (ticket !== null && !progress?.signal.aborted) {
      progress?.advance(share);
      ({ text, share, ticket } = await this.ask("continue_export", { ticket }));
      pieces.push(text);
    }
    if (ticket !== null) await this.ask("cancel_export", { ticket });
    progress?.signal.throwIfAborted();
    return pieces;
  }

  #fail(cause: string): void {
    if (this.state === "failed") return;
    this.#host.warn("engine", `${cause} The demos still work, but nothing new can be computed.`);
    this.#become("failed");
  }

  #become(state: Engine["state"]): void {
    this.state = state;
    this.#onChange();
  }
}
