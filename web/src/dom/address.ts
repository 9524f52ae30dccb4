/** Keeping the address bar and the settings in step. */

import type { Settings } from "../declarations";
import type { Library } from "../scene/library";
import type { Links } from "../state/link";
import type { Store } from "../state/store";
import { warn, withdraw } from "./messages";

/**
 * Safari throws after 100 calls of `replaceState` in 30 seconds, and in Chromium each costs much of a frame.
 * So after a short burst the address waits for a pause, and each pause earns one more call.
 * Without a pause, it catches up about once a second.
 */
const BURST = 3;
const PAUSE_MS = 400;
const LONGEST_WAIT_MS = 850;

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

/** Keeps the address up with the settings. A step to another figure is an entry that Back can undo. */
export class Address {
  /** The link to what the reader had before the tour. Each entry keeps it, so it survives a reload. */
  #beforeTour: string | undefined = history.state?.beforeTour;
  #allowance = BURST;
  #refilled = performance.now();
  #recorded = performance.now();
  #timer: number | undefined;
  #last: Settings;

  constructor(
    readonly store: Store,
    readonly links: Links,
    readonly library: Library,
    opening: string,
  ) {
    this.#last = store.settings;
    store.subscribe(() => {
      if (store.settings.step > 0 && this.#last.step <= 0) this.#beforeTour ??= links.write(this.#last);
      if (store.settings.step <= 0) this.#beforeTour = undefined;
      this.#last = store.settings;
      this.#follow();
    });
    addEventListener("popstate", () => {
      clearTimeout(this.#timer);
      this.#beforeTour = history.state?.beforeTour ?? this.#beforeTour;
      store.replace(addressed(links, opening));
    });
    if (!location.hash) this.#follow();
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

  /** Goes to these settings, and leaves the present ones behind for Back. */
  visit(settings: Settings): void {
    const [from, to] = [this.links.write(this.store.settings), this.links.write(settings)];
    if (from === to) return;
    if (this.#isBehind()) this.#record("replaceState", this.store.settings);
    if (settings.step > 0 && this.store.settings.step <= 0) this.#beforeTour = from;
    this.#record("pushState", settings);
    this.store.replace(settings, false);
  }

  /** Visits the figure that these settings make of the defaults. */
  present(changes: Partial<Settings>): void {
    this.visit(this.store.afresh(changes));
  }

  /** The reader's own figure. During the tour, that is what they had before it. */
  get own(): Settings {
    const { settings } = this.store;
    return settings.step > 0 ? { ...this.links.read(this.#beforeTour ?? "").settings, step: -1 } : settings;
  }

  /** Visits the reader's own figure with some changes. */
  resume(changes: Partial<Settings>): void {
    this.visit({ ...this.own, ...changes });
  }

  #follow(): void {
    const now = performance.now();
    this.#allowance = Math.min(BURST, this.#allowance + Math.floor((now - this.#refilled) / PAUSE_MS));
    this.#refilled = now;
    clearTimeout(this.#timer);
    if (!this.#isBehind()) return;
    if (this.#allowance >= 1 || now - this.#recorded > LONGEST_WAIT_MS)
      this.#record("replaceState", this.store.settings);
    else this.#timer = setTimeout(() => this.#follow(), PAUSE_MS + 1);
  }

  #isBehind(): boolean {
    const { settings } = this.store;
    return location.hash !== (this.library.lacks(settings) ? this.spelling : this.links.write(settings));
  }

  #record(how: "pushState" | "replaceState", settings: Settings): void {
    const { vocab } = settings;
    const title = this.library.lacks(settings) ? this.title : this.library.find(vocab)?.title;
    this.#allowance = Math.max(this.#allowance - 1, 0);
    this.#recorded = performance.now();
    try {
      history[how]({ beforeTour: this.#beforeTour, vocab, title }, "", this.links.write(settings));
    } catch {
      // A sandboxed frame may not touch its address. "Copy link" does not depend on it.
    }
  }
}
