/** The vocabularies other than the toy: those built into the page, and those that the reader opens. */

import type { Config, LibraryEntry, LoadedModel, Offer, OpenedVocabulary, Settings } from "../declarations";
import { fromBase64 } from "../runtime/base64";
import { demoKey, demoOf } from "../state/demos";
import { isGuided } from "../state/staging";
import type { Catalogue } from "../state/work";
import type { Engine } from "./engine";
import type { Host } from "./host";

export type Entry = LibraryEntry & Partial<Pick<OpenedVocabulary, "opening" | "inLink">>;

/** How the names of readers' own vocabularies begin. The rest is a checksum of the content. */
const OWN = "own-";
/** Both heads of the letter model go to Python at once. No model's name has a slash. */
export const LETTERS = "letters/";

export const answersTo = ({ name, aliases = [] }: Pick<Entry, "name" | "aliases">, vocab: string): boolean =>
  name === vocab || aliases.includes(vocab);

export class Library implements Catalogue {
  entries: Entry[];
  /** The vocabularies whose files the reader has been asked for, each with the link that waits for it. */
  readonly awaited = new Map<string, string>();
  #live: LoadedModel | undefined;
  readonly #defaults: Settings;
  readonly #config: Config;
  readonly #host: Host;
  /** The stored form of the vocabularies that are not in this file, for "Save page" and for links. */
  readonly #packed = new Map<string, string>();
  readonly #sent = new Set<string>();

  /** `saved` is the vocabulary that "Save page" added to this file, if any. */
  constructor(defaults: Settings, config: Config, saved: Entry | undefined, host: Host) {
    this.entries = saved ? [...config.library, saved] : config.library;
    this.#defaults = defaults;
    this.#config = config;
    this.#host = host;
  }

  readonly defaultsFor = (vocab: string): Settings => ({
    ...this.#defaults,
    section: this.#offer(this.find(vocab), vocab).section,
    ...this.find(vocab)?.defaults,
    vocab,
  });

  offerFor(settings: Settings): Offer {
    const isToyInName = settings.data && settings.vocab === this.#defaults.vocab;
    return this.#offer(this.shownBy(settings), isToyInName ? "" : settings.vocab);
  }

  /** The settings that a subject opens with. */
  usual(settings: Settings): Settings {
    return { ...this.defaultsFor(settings.vocab), ...this.shownBy(settings)?.opening };
  }

  /** A figure of the tour or the essay is no demo, or taking it over would displace the work on that demo. */
  keyOf(settings: Settings): string {
    const demo = isGuided(settings) ? undefined : demoOf(this.#config.demos, this.#defaults, settings);
    return demo ? demoKey(demo) : settings.data || (this.find(settings.vocab)?.name ?? settings.vocab);
  }

  /** A link from an earlier release knows a reader's own vocabulary by one of its aliases. */
  find(vocab: string): Entry | undefined {
    return (
      this.entries.find(({ name }) => name === vocab) ??
      this.entries.find(({ aliases }) => aliases?.includes(vocab))
    );
  }

  /** The entry that these settings show. A vocabulary in the link wins over the name beside it. */
  shownBy({ vocab, data }: Settings): Entry | undefined {
    return data ? this.entries.find((entry) => this.#inline(entry) === data) : this.find(vocab);
  }

  /** Whether these settings name a reader's own vocabulary, or a live model, that the page does not hold. */
  lacks(settings: Settings): boolean {
    const { vocab, data, model, revision } = settings;
    if (this.isLive(settings)) return model !== this.#live?.name || revision !== this.#live.revision;
    return !data && vocab.startsWith(OWN) && !this.find(vocab);
  }

  isLive({ vocab, data }: Settings): boolean {
    return !data && vocab === this.#config.live.vocab;
  }

  /** The live model that Python holds. Its own sharpness is the default, which links leave out. */
  get live(): LoadedModel | undefined {
    return this.#live;
  }

  set live(model: LoadedModel | undefined) {
    this.#live = model;
    this.entries = this.entries.map((entry) =>
      model && entry.name === this.#config.live.vocab
        ? { ...entry, defaults: { ...entry.defaults, beta: model.beta } }
        : entry,
    );
  }

  /** `sent` says that Python has just read it, and so already holds it. */
  add({ packed, ...entry }: OpenedVocabulary, sent = false): void {
    const place = this.entries.findIndex(({ name }) => name === entry.name);
    // The same content from a file of another name goes on answering to the links that it did.
    entry.aliases = [...new Set([this.entries[place]?.aliases ?? [], entry.aliases ?? []].flat())];
    this.entries = place < 0 ? [...this.entries, entry] : this.entries.with(place, entry);
    this.#packed.set(entry.name, packed);
    for (const name of [entry.name, ...entry.aliases]) this.awaited.delete(name);
    if (sent) this.#sent.add(entry.name);
  }

  /** The settings that choose a vocabulary. */
  choice(vocab: string): Partial<Settings> {
    const entry = this.find(vocab);
    return { ...entry?.opening, vocab, data: (entry && this.#inline(entry)) ?? "" };
  }

  /** Whether everyone who has the original page has this vocabulary too. */
  isBuiltIn(vocab: string): boolean {
    return vocab === this.#defaults.vocab || this.#config.library.some((entry) => answersTo(entry, vocab));
  }

  async packed(vocab: string): Promise<string> {
    const name = this.find(vocab)?.name ?? vocab;
    return this.#packed.get(name) ?? this.#host.awaitBlock(`vocabulary:${name}`);
  }

  /** Hands Python a vocabulary the first time that it is needed. */
  async supply(engine: Engine, vocab: string): Promise<void> {
    const entry = this.find(vocab);
    const name = entry?.model ?? vocab;
    if (!entry || this.#sent.has(name) || name === this.#config.live.vocab) return;
    if (name === LETTERS) {
      await engine.ask("add_letters", {}, fromBase64(await this.#host.awaitBlock("letters")));
    } else if (entry.model) {
      const manifest = await this.#host.awaitBlock(`manifest:${name}`);
      await engine.ask(
        "add_model",
        { name, manifest },
        fromBase64(await this.#host.awaitBlock(`model:${name}`)),
      );
    } else {
      await engine.ask("add_vocabulary", { name }, new TextEncoder().encode(await this.packed(name)));
    }
    this.#sent.add(name);
  }

  /** A vocabulary that has not been read yet is known only by its name. */
  #offer(entry: Entry | undefined, vocab: string): Offer {
    const { offers, linkedText } = this.#config;
    return offers[
      entry?.kind ?? (vocab === this.#defaults.vocab ? "toy" : vocab === linkedText ? "text" : "table")
    ];
  }

  #inline({ name, inLink }: Entry): string | undefined {
    return inLink ? (this.#packed.get(name) ?? this.#host.blockText(`vocabulary:${name}`)) : undefined;
  }
}
