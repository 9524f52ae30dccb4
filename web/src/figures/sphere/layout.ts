import { type App, shows } from "../../app";
import type { Parts } from "../../declarations";
import type { Projection } from "../../draw/projection";
import type { Tracing } from "../../draw/tracing";
import type { Dots } from "./dots";

/** Everything about the current picture that depends on a view's size. */
export interface Layout {
  projection: Projection;
  tokens: Parts["tokens"];
  fields: Parts["fields"];
  cells: Tracing;
  dots: Dots;
}

/** The naive rows are drawn when they are asked for, and beside the gauge-fixed ones under any shift. */
export function shownNaive(app: App): Parts["naive"] | undefined {
  const isAsked = app.store.settings.dots === "naive" || app.scene.shown.shift > 0;
  return isAsked && shows(app, "naive") ? app.scene.get("naive") : undefined;
}

export const showsDots = (app: App): boolean => app.store.settings.dots === "fixed" && shows(app, "dot");

export const shownStates = (app: App) => (shows(app, "states") ? app.scene.get("states") : undefined);
