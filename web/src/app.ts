/** What every figure and panel shares. */

import type { Config, Criterion, HeadName, Place, StateReading } from "./declarations";
import type { Address } from "./dom/address";
import type { Frames } from "./dom/frames";
import type { Theme } from "./draw/theme";
import { toPlace } from "./draw/vectors";
import type { Engine } from "./scene/engine";
import type { Library } from "./scene/library";
import type { Scene } from "./scene/scene";
import type { Links } from "./state/link";
import { type Schema, same } from "./state/schema";
import type { Store } from "./state/store";

export interface App {
  config: Config;
  schema: Schema;
  links: Links;
  store: Store;
  address: Address;
  scene: Scene;
  engine: Engine;
  library: Library;
  frames: Frames;
  theme: Theme;
  /** The token under the pointer, or −1. */
  hovered: number;
  /** Takes a click on a field in place of the probe, and says whether it has. */
  onField?(token: number): boolean;
}

export function hover(app: App, token: number): void {
  if (app.hovered === token) return;
  app.hovered = token;
  app.frames.request();
}

/** The hovered and the selected token, where they exist in the vocabulary on screen. */
export function highlighted(app: App): number[] {
  const size = app.scene.get("tokens")?.scale.length ?? 0;
  return [...new Set([app.store.settings.token, app.hovered])].filter((token) => token >= 0 && token < size);
}

export function labelOf(app: App, token: number): string {
  return app.scene.get("source")?.labels[token] ?? String(token);
}

/** What pruning goes by. A model's softmax mass is always that on its real states, whichever a link names. */
export function criterion({ scene, store: { settings } }: App): Criterion {
  return settings.by === "mass" && scene.get("source")?.ranked ? "calmass" : settings.by;
}

/** The head of the letter model that the settings name, if they name one. */
export function letterHead({ library, store }: App): HeadName | undefined {
  return store.settings.data ? undefined : library.find(store.settings.vocab)?.head;
}

/** Whether the settings name an explained text, of which only the rows near each state are known. */
export function isExplained({ config, library, store: { settings } }: App): boolean {
  return Boolean(
    library.shownBy(settings)?.explained ?? (settings.data && settings.vocab === config.linkedText),
  );
}

/** Whether a token can be moved. A wide head's slice shows too little of its row. */
export const isMovable = (app: App): boolean => letterHead(app) !== "wide" && !isExplained(app);

/** The probe follows a text until it is given a place of its own. */
export function probePlace(app: App): Place {
  const { probe } = app.store.settings;
  const reading =
    (letterHead(app) || isExplained(app)) && same(probe, app.schema.defaults.probe) && app.scene.get("probe");
  return reading ? placeOf(reading) : probe;
}

const places = new WeakMap<StateReading, Place>();

/** Painters compare places by identity. */
function placeOf(reading: StateReading): Place {
  const place = places.get(reading) ?? toPlace(reading.point, 4);
  places.set(reading, place);
  return place;
}
