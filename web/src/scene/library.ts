/** The vocabularies other than the toy: those built into the page, and those that the reader opens. */

import { awaitBlock, config, type Entry, saved } from "../blocks";
import { fromBase64 } from "../runtime/base64";
import { DEFAULTS, type Settings } from "../state/schema";
import type { Engine } from "./engine";

export class Library {
  entries: Entry[] = [...config.library, ...(saved?.entry ? [saved.entry] : [])];
  /** The stored form of opened files, for "Save page" and for links. */
  readonly #opened = new Map<string, { packed: string; inLink: boolean }>();
  readonly #sent = new Set<string>();

  readonly defaultsFor = (vocab: string): Settings => ({ ...DEFAULTS, ...this.find(vocab)?.defaults, vocab });

  find(vocab: string): Entry | undefined {
    return this.entries.find((entry) => entry.name === vocab);
  }

  /** Records a vocabulary that Python has just read, and so already holds. */
  add(entry: Entry, packed: string, inLink: boolean): void {
    this.entries = [...this.entries.filter(({ name }) => name !== entry.name), entry];
    this.#opened.set(entry.name, { packed, inLink });
    this.#sent.add(entry.name);
  }

  /** The settings that choose a vocabulary. */
  choice(vocab: string): Partial<Settings> {
    const opened = this.#opened.get(vocab);
    return { vocab, data: opened?.inLink ? opened.packed : "" };
  }

  /** Whether everyone who has the original page has this vocabulary too. */
  isBuiltIn(vocab: string): boolean {
    return vocab === DEFAULTS.vocab || config.library.some(({ name }) => name === vocab);
  }

  async packed(vocab: string): Promise<string> {
    return this.#opened.get(vocab)?.packed ?? awaitBlock(`vocabulary:${vocab}`);
  }

  /** Hands Python a vocabulary the first time that it is needed. */
  async supply(engine: Engine, vocab: string): Promise<void> {
    const entry = this.find(vocab);
    const name = entry?.model ?? vocab;
    if (!entry || this.#sent.has(name)) return;
    if (entry.model) {
      const manifest = await awaitBlock(`manifest:${name}`);
      await engine.ask("add_model", { name, manifest }, fromBase64(await awaitBlock(`model:${name}`)));
    } else {
      await engine.ask("add_vocabulary", { name }, new TextEncoder().encode(await this.packed(name)));
    }
    this.#sent.add(name);
  }
}
