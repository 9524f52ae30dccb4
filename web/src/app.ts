/** What every figure and panel shares. */

import type { Config, Criterion, MarkName, Place, Settings, StateReading } from "./declarations";
import type { Address } from "./dom/address";
import type { Frames } from "./dom/frames";
import type { Theme } from "./draw/theme";
import { toPlace } from "./draw/vectors";
import type { LiveModels } from "./live/live-models";
import type { Engine } from "./scene/engine";
import type { Library } from "./scene/library";
import type { Scene } from "./scene/scene";
import type { Links } from "./state/link";
import { type Schema, same } from "./state/schema";
import { type Staging, staging } from "./state/staging";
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
  models: LiveModels;
  frames: Frames;
  theme: Theme;
  /** What the stage shows. The result stays the same object for as long as it means the same. */
  staged(): Staging;
  /** The token under the pointer, or −1. */
  hovered: number;
  /** Each may take a click on a field in place of the probe, and says whether it has. */
  onField: ((token: number) => boolean)[];
}

export const isWide = (): boolean => document.documentElement.dataset.layout === "wide";

export function stagedBy(config: Config, store: Store, library: Library): App["staged"] {
  let last:
    | { settings: unknown; entries: unknown; hasRoom: boolean; text: string; staged: Staging }
    | undefined;
  return () => {
    const [{ settings, offer }, { entries }, hasRoom] = [store, library, isWide()];
    if (last?.settings !== settings || last.entries !== entries || last.hasRoom !== hasRoom) {
      const made = staging(config, offer, settings, library.usual(settings));
      // The path is two plots already.
      if (!hasRoom && made.figures.includes("path")) made.figures = ["path"];
      const text = JSON.stringify(made, (key, value) => (key === "evidence" ? undefined : value));
      last = { settings, entries, hasRoom, text, staged: last?.text === text ? last.staged : made };
    }
    return last.staged;
  };
}

export const shows = (app: App, mark: MarkName): boolean => app.staged().marks.includes(mark);

/** Whether the subject has a control, or allows an action. */
export const offers = (app: App, control: string): boolean => app.store.offer.controls.includes(control);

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

/** Whether a drag can move a token. A snapshot of training is shown as it was. */
export const isMovable = (app: App): boolean =>
  offers(app, "move") && app.staged().gestures.includes("move") && app.store.settings.snapshot < 0;

/** The change of settings that selects a token, unless the prose is about the one that is selected. */
export const selecting = (app: App, token: number): { token?: number } =>
  app.staged().gestures.includes("select") ? { token } : {};

/** The position of an explained text that the settings ask for. */
export const positionAsked = ({ store, scene }: App): number =>
  store.settings.at < 0 ? (scene.get("passage")?.winners.length ?? 0) - 1 : store.settings.at;

/** The view that faces a position's state, with its flip angle large enough to see. Other subjects have none. */
export function stateView(app: App, at = positionAsked(app)): Pick<Settings, "view" | "zoom"> | undefined {
  const zoom = app.scene.get("passage")?.zooms.at(at);
  return zoom === undefined ? undefined : { view: [0, 0], zoom };
}

/** The probe follows a text until it is given a place of its own. */
export function probePlace(app: App): Place {
  const { probe } = app.store.settings;
  const reading = offers(app, "at") && same(probe, app.schema.defaults.probe) && app.scene.get("probe");
  return reading ? placeOf(reading) : probe;
}

const places = new WeakMap<StateReading, Place>();

/** Painters compare places by identity. */
function placeOf(reading: StateReading): Place {
  const place = places.get(reading) ?? toPlace(reading.point, 4);
  places.set(reading, place);
  return place;
}
