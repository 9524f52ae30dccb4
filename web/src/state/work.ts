/** The reader's work on one subject: its settings, and the edits that can be undone or redone. */

import type { Offer, Settings } from "../declarations";
import { resized } from "./edits";
import { type Changes, type Name, picked, same } from "./schema";

/** What the state needs to know about the subjects. The library provides it. */
export interface Catalogue {
  defaultsFor(vocab: string): Settings;
  offerFor(settings: Settings): Offer;
  /** The name under which work on these settings is kept. Each demo of the toy has its own. */
  keyOf(settings: Settings): string;
}

/** It never changes, so whoever keeps one can come back to just that. */
export interface Work {
  readonly key: string;
  readonly settings: Settings;
  /** Each entry holds the values that one edit replaced. */
  readonly past: readonly Changes[];
  readonly future: readonly Changes[];
}

export const begun = (key: string, settings: Settings): Work => ({ key, settings, past: [], future: [] });

export const isSameSubject = (a: Settings, b: Settings): boolean => a.vocab === b.vocab && a.data === b.data;

/** Edits name tokens by id, so they mean something only beside these settings. */
export const numbering = (offer: Offer): Name[] =>
  (["n", "seed", "layout"] as const).filter((name) => offer.controls.includes(name));

/** Whether a work's history leads to the edits that these settings have. */
export function leadsTo(work: Work, settings: Settings, offer: Offer): boolean {
  const names: Name[] = ["edits", ...numbering(offer)];
  return (
    isSameSubject(work.settings, settings) && names.every((name) => work.settings[name] === settings[name])
  );
}

/** What must change along with `changes`. `origin` has the settings from before the gesture began. */
export function consequences(catalogue: Catalogue, now: Settings, changes: Changes, origin = now): Changes {
  const [offer, defaults] = [catalogue.offerFor(now), catalogue.defaultsFor(now.vocab)];
  const resets: Partial<Record<Name, Name[]>> = {
    view: ["roll"],
    section: ["topic", "figures"],
    step: ["topic", "figures"],
    topic: ["figures"],
  };
  // Choosing the same position or view again is a way of going back to it.
  const causes = (Object.keys(changes) as Name[]).filter(
    (name) => name === "at" || name === "view" || !same(changes[name], now[name]),
  );
  const result = picked(
    defaults,
    causes.flatMap((name) => [...(resets[name] ?? []), ...(offer.resets[name] ?? [])]),
  );
  if (changes.n === undefined || !offer.controls.includes("n") || "edits" in result) return result;
  const token = now.token >= Math.min(now.n, changes.n) && changes.n !== now.n ? -1 : now.token;
  return { ...result, token, edits: resized(origin.edits, origin.n, changes.n) };
}
