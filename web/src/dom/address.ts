/** Keeping the address bar and the settings in step. */

import type { Settings } from "../declarations";
import type { Library } from "../scene/library";
import type { Links } from "../state/link";
import type { State, Store } from "../state/store";
import { warn, withdraw } from "./messages";

/**
 * Safari throws after 100 calls of `replaceState` in 30 seconds, and in Chromium each costs much of a frame.
 * So after a short burst the address waits for a pause, and each pause earns one more call.
 * Without a pause, it catches up about once a second.
 */
const BURST = 3;
const PAUSE_MS = 400;
const LONGEST_WAIT_MS = 850;

/** Entries outlive a reload, so a count would name two alike. */
const newEntry = (): string => Math.random().toString(36).slice(2);

/** The settings that the address asks for, or else `opening`. The reader hears about whatever is not valid. */
export function addressed(links: Links, opening: string): Settings {
  const { settings, problems } = links.read(location.hash || opening);
  withdraw("link");
  if (problems.length) {
    const listed = problems.slice(0, 8).join(" ");
    warn("link", `Part of this link could not be used. ${listed} The rest of it applies.`);
  }
  return settings;
}

/** The figure that the reader had before the tour or the essay. Each entry keeps it, so it survives a reload. */
export const ownBefore = (links: Links): Settings => links.read(history.state?.own ?? "").settings;

/** Keeps the address up with the settings. A step to another figure is an entry that Back can undo. */
export class Address {
  /** The state that each entry was left in, so that Back and Forward bring back its history of edits too. */
  readonly #states = new Map<string, State>();
  #entry: string = history.state?.entry ?? newEntry();
  #allowance = BURST;
  #refilled = performance.now();
  #recorded = performance.now();
  #timer: number | undefined;

  constructor(
    readonly store: Store,
    readonly links: Links,
    readonly library: Library,
    opening: string,
  ) {
    store.subscribe(() => this.#follow());
    addEventListener("popstate", () => {
      clearTimeout(this.#timer);
      this.#states.set(this.#entry, store.state);
      this.#entry = history.state?.entry ?? newEntry();
      const settings = addressed(links, opening);
      store.open(this.#states.get(this.#entry) ?? store.arriving(settings));
      this.#follow();
    });
    this.#follow();
  }

  /** The present link, as the address has it. A link may spell out what this page would take for a default. */
  get spelling(): string {
    const written = this.links.write(this.store.settings);
    return this.links.write(this.links.read(location.hash).settings) === written ? location.hash : written;
  }

  /** What the vocabulary was called when this entry was made. That is known even if it has since been lost. */
  get title(): string | undefined {
    const { vocab } = this.store.settings;
    return history.state?.vocab === vocab ? history.state.title : undefined;
  }

  /** Goes to a state, and leaves the present one behind for Back. */
  go(state: State): void {
    if (this.links.write(this.store.settings) !== this.links.write(state.work.settings)) {
      if (this.#isBehind()) this.#record("replaceState", this.store.state);
      this.#states.set(this.#entry, this.store.state);
      this.#entry = newEntry();
      this.#record("pushState", state);
    }
    this.store.open(state, false);
  }

  /** Goes where a link with these settings leads. */
  visit(settings: Settings): void {
    this.go(this.store.arriving(settings));
  }

  /** Visits the figure that these settings make of the defaults. */
  present(changes: Partial<Settings>): void {
    this.visit(this.store.afresh(changes));
  }

  /** Goes to a vocabulary, as the reader left it. */
  choose(vocab: string): void {
    this.go(this.store.choosing(this.library.choice(vocab)));
  }

  #follow(): void {
    const now = performance.now();
    this.#allowance = Math.min(BURST, this.#allowance + Math.floor((now - this.#refilled) / PAUSE_MS));
    this.#refilled = now;
    clearTimeout(this.#timer);
    if (!this.#isBehind()) return;
    if (this.#allowance >= 1 || now - this.#recorded > LONGEST_WAIT_MS)
      this.#record("replaceState", this.store.state);
    else this.#timer = setTimeout(() => this.#follow(), PAUSE_MS + 1);
  }

  #isBehind(): boolean {
    const { settings } = this.store;
    return location.hash !== this.#spelt(settings) || history.state?.entry !== this.#entry;
  }

  #spelt(settings: Settings): string {
    const isAwaited = settings === this.store.settings && this.library.lacks(settings);
    return isAwaited ? this.spelling : this.links.write(settings);
  }

  #record(how: "pushState" | "replaceState", { work: { settings }, own }: State): void {
    const { vocab } = settings;
    const title = this.library.lacks(settings) ? this.title : this.library.find(vocab)?.title;
    this.#allowance = Math.max(this.#allowance - 1, 0);
    this.#recorded = performance.now();
    try {
      const kept = { entry: this.#entry, own: own && this.links.write(own.settings), vocab, title };
      history[how](kept, "", this.#spelt(settings));
    } catch {
      // A sandboxed frame may not touch its address. "Copy link" does not depend on it.
    }
  }
}
