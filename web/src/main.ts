/** Puts the page together. The script runs before the rest of the file has arrived, and draws at once. */

import type { App } from "./app";
import { one } from "./dom";
import { readTheme } from "./draw/theme";
import { areaChart } from "./figures/area-chart";
import { mount } from "./figures/figure";
import { handleGestures } from "./figures/gestures";
import { hullFigure } from "./figures/hull";
import { lossChart } from "./figures/loss-chart";
import { Sphere } from "./figures/sphere";
import { Frames } from "./frames";
import { pageInterface } from "./interface";
import { bindAppearance, restoreTheme } from "./panels/appearance";
import { bindCentres } from "./panels/centres";
import { bindControls } from "./panels/controls";
import { bindInspector } from "./panels/inspector";
import { modelFigures } from "./panels/models";
import { showReadouts } from "./panels/readouts";
import { bindStage } from "./panels/stage";
import { bindSearch, bindTokenTable } from "./panels/token-table";
import { linkTokens } from "./panels/tokens";
import { bindTour } from "./panels/tour";
import { bindVocabulary } from "./panels/vocabulary";
import { Engine } from "./scene/engine";
import { Library } from "./scene/library";
import { Scene } from "./scene/scene";
import { bindEmbed } from "./share/embed";
import { bindExports } from "./share/exports";
import { bindFiles } from "./share/files";
import { bindLinks } from "./share/links";
import { bindNotices } from "./share/notices";
import { bindSavePage } from "./share/save-page";
import { addressed, followAddress } from "./state/address";
import { Store } from "./state/store";

restoreTheme();
const frames = new Frames();
const library = new Library();
const store = new Store(addressed(library.defaultsFor), library.defaultsFor);
const engine = new Engine(() => scene.update());
const scene: Scene = new Scene(store, engine, library, () => frames.request());
const app: App = { store, scene, engine, library, frames, theme: readTheme(), hovered: -1 };
followAddress(store, library.defaultsFor);

// Embed mode decides the figures' sizes, so it comes before them.
bindEmbed(app);
frames.flush();

const globe = new Sphere(app, "globe", one("[data-view=globe]"));
const map = new Sphere(app, "map", one("[data-view=map]"));
const figures = {
  globe,
  map,
  chart: areaChart(app, one("[data-figure=chart]")),
  hull: hullFigure(app, one("[data-figure=hull]")),
  loss: lossChart(app, one("[data-figure=loss]")),
  ...modelFigures(app),
};
for (const figure of Object.values(figures)) mount(app, figure);
for (const sphere of [globe, map]) handleGestures(sphere);

for (const bind of [
  bindAppearance,
  bindControls,
  bindVocabulary,
  bindCentres,
  bindInspector,
  bindSearch,
  bindTokenTable,
  bindTour,
  bindStage,
  showReadouts,
  linkTokens,
  bindFiles,
  bindLinks,
  bindSavePage,
  bindNotices,
]) {
  bind(app);
}
bindExports(app, figures);

Object.assign(window, { tokenfields: pageInterface(app, [globe, map]) });
frames.flush();
requestAnimationFrame(() => performance.mark("first-view"));
