/** The current settings, and the history of edits to the vocabulary. */

import type { Settings } from "../declarations";
import { resized } from "./edits";
import { ARRANGEMENT, type DefaultsFor, type Name, type Schema, same } from "./schema";

type Changes = Partial<Settings>;

/** Edits name tokens by id, so they mean something only beside these. */
const NUMBERING: Name[] = ["vocab", "n", "seed", "layout"];

export class Store {
  #settings: Settings;
  readonly #schema: Schema;
  readonly #defaultsFor: DefaultsFor;
  readonly #listeners: (() => void)[] = [];
  /** Each entry holds the values that one edit replaced. */
  #past: Changes[] = [];
  #future: Changes[] = [];
  /** The histories that the reader has left behind, by the vocabulary that each had led to. */
  readonly #shelved = new Map<string, [Changes[], Changes[]]>();
  #gesture: unknown;
  #byKeys = true;

  constructor(settings: Settings, schema: Schema, defaultsFor: DefaultsFor) {
    this.#settings = settings;
    this.#schema = schema;
    this.#defaultsFor = defaultsFor;
  }

  get settings(): Settings {
    return this.#settings;
  }

  /** Whether the last change came from a link or a script, whose author knows the settings by their keys. */
  get byKeys(): boolean {
    return this.#byKeys;
  }

  get canUndo(): boolean {
    return this.#past.length > 0;
  }

  get canRedo(): boolean {
    return this.#future.length > 0;
  }

  subscribe(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Changes some settings and whatever must follow. Changes that share a `gesture` undo as one. */
  set(changes: Changes, gesture?: unknown): void {
    this.#byKeys = false;
    const continues = gesture !== undefined && gesture === this.#gesture;
    // Measured from where the gesture began, a slider dragged down and back up loses no edit.
    const origin = { ...this.#settings, ...(continues ? this.#past.at(-1) : {}) };
    const before = this.#apply({ ...this.#consequences(changes, origin), ...changes });
    // Once there are edits, whatever renumbers tokens is part of the history.
    const edited = origin.edits || this.canUndo || this.canRedo;
    if (!["edits", ...(edited ? NUMBERING : [])].some((name) => name in before)) return;
    this.#past.push({ ...before, ...(continues ? this.#past.pop() : {}) });
    this.#future.length = 0;
    this.#gesture = gesture;
  }

  /** Like `set`, for a script. */
  setByKeys(changes: Changes): void {
    this.set(changes);
    this.#byKeys = true;
  }

  /** Goes to another state, which is no edit. A vocabulary's history is there again on return. */
  replace(settings: Settings, byKeys = true): void {
    this.#byKeys = byKeys;
    const key = (of: Settings) => JSON.stringify([of.edits, ...NUMBERING.map((name) => of[name])]);
    this.#shelved.set(key(this.#settings), [this.#past, this.#future]);
    [this.#past, this.#future] = this.#shelved.get(key(settings)) ?? [[], []];
    this.#gesture = undefined;
    this.#apply(settings);
  }

  /** A figure made from the defaults and `changes`, in the page as it is now arranged. It ends a tour. */
  afresh(changes: Changes): Settings {
    const defaults = this.#defaultsFor(changes.vocab ?? this.#schema.defaults.vocab);
    return {
      ...defaults,
      ...Object.fromEntries(ARRANGEMENT.map((name) => [name, this.#settings[name]])),
      // Only the letter model has anything to type.
      ...(this.#settings.section === "type" && { section: defaults.section }),
      step: this.#settings.step > 0 ? -1 : this.#settings.step,
      ...changes,
    };
  }

  /** Puts settings back without making history, when Python has refused them. */
  restore(settings: Changes): void {
    this.#apply(settings);
  }

  undo(): void {
    this.#travel(this.#past, this.#future);
  }

  redo(): void {
    this.#travel(this.#future, this.#past);
  }

  #travel(from: Changes[], to: Changes[]): void {
    const changes = from.pop();
    this.#byKeys = false;
    this.#gesture = undefined;
    if (changes) to.push(this.#apply(changes));
  }

  #consequences(changes: Changes, origin: Settings): Changes {
    const now = this.#settings;
    const changing = (name: Name) => name in changes && !same(changes[name], now[name]);
    const result: Changes = "view" in changes ? { roll: 0 } : {};
    if (changes.vocab !== undefined && changing("vocab"))
      return { ...result, ...this.#switching(changes.vocab, changing("text")) };
    // Typing, or a step along the text, brings back the final weights and puts the probe on the text.
    const { at, probe, snapshot, text } = this.#defaultsFor(now.vocab);
    if (text && (changing("text") || "at" in changes)) return { ...result, at, probe, snapshot };
    if ("at" in changes && (now.vocab !== "toy" || now.data)) return { ...result, probe, token: -1 };
    if (now.vocab !== "toy") return result;
    if (changing("seed") || changing("layout")) return { ...result, edits: "" };
    if (changes.n === undefined) return result;
    const token = now.token >= Math.min(now.n, changes.n) && changing("n") ? -1 : now.token;
    return { ...result, token, edits: resized(origin.edits, origin.n, changes.n) };
  }

  /** What belonged to the last vocabulary gives way to the next one's own. */
  #switching(vocab: string, isRetyped: boolean): Changes {
    const [old, next] = [this.#defaultsFor(this.#settings.vocab), this.#defaultsFor(vocab)];
    const names = this.#schema.names.filter((name) => !same(old[name], next[name]));
    names.push("edits", "data", "token", "snapshot");
    if (this.#settings.states === "real") names.push("states");
    if (isRetyped || names.includes("text") || !next.text) names.push("at");
    if (next.text) names.push("probe");
    return Object.fromEntries(names.map((name) => [name, next[name]]));
  }

  /** Returns the values that were replaced. Unchanged ones keep their identity, which painters compare. */
  #apply(changes: Changes): Changes {
    const names = this.#schema.names.filter(
      (name) => name in changes && !same(changes[name], this.#settings[name]),
    );
    const pick = (from: Changes) => Object.fromEntries(names.map((name) => [name, from[name]]));
    const before = pick(this.#settings);
    if (names.length) {
      this.#settings = { ...this.#settings, ...pick(changes) };
      for (const listener of this.#listeners) listener();
    }
    return before;
  }
}
