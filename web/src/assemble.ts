/** Gives life to the figures and panels that the templates have laid out. */

import type { App } from "./app";
import { one } from "./dom/elements";
import { areaChart } from "./figures/area-chart";
import { mount } from "./figures/figure";
import { handleGestures } from "./figures/gestures";
import { hullFigure } from "./figures/hull";
import { lengthsChart } from "./figures/lengths-chart";
import { lossChart } from "./figures/loss-chart";
import { Sphere } from "./figures/sphere";
import { trainingChart } from "./figures/training-chart";
import { bindAppearance } from "./panels/appearance";
import { keepArranged } from "./panels/arrangement";
import { bindCentres } from "./panels/centres";
import { bindControls } from "./panels/controls";
import { bindEssay } from "./panels/essay";
import { bindFiguresShown } from "./panels/figures-shown";
import { bindInspector } from "./panels/inspector";
import { bindLegend } from "./panels/legend";
import { bindLetterHeads } from "./panels/letter-heads";
import { modelFigures } from "./panels/models";
import { bindPassage } from "./panels/passage";
import { showReadouts } from "./panels/readouts";
import { bindSections } from "./panels/sections";
import { bindStage } from "./panels/stage";
import { keepSteady } from "./panels/steady";
import { bindTextBoxes } from "./panels/text-box";
import { bindTextStrip } from "./panels/text-strip";
import { bindSearch, bindTokenTable } from "./panels/token-table";
import { linkTokens } from "./panels/tokens";
import { bindTopics } from "./panels/topics";
import { bindTour } from "./panels/tour";
import { bindTraining } from "./panels/training";
import { bindUndo } from "./panels/undo";
import { bindVocabulary } from "./panels/vocabulary";
import { bindEmbed } from "./share/embed";
import { bindExports } from "./share/exports";

/** Returns the globe and the map. */
export function assemble(app: App): Sphere[] {
  // These decide the figures' sizes, so they come before them.
  keepArranged();
  for (const bind of [bindSections, bindTopics, bindFiguresShown, bindTour, bindEssay, bindEmbed]) bind(app);
  app.frames.flush();

  const globe = new Sphere(app, "globe", one("[data-view=globe]"));
  const map = new Sphere(app, "map", one("[data-view=map]"));
  const figures = {
    globe,
    map,
    chart: areaChart(app, one("[data-figure=chart]")),
    lengths: lengthsChart(app, one("[data-figure=lengths]")),
    hull: hullFigure(app, one("[data-figure=hull]")),
    loss: lossChart(app, one("[data-figure=loss]")),
    training: trainingChart(app, one("[data-figure=training]")),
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
    bindUndo,
    bindTextBoxes,
    bindTextStrip,
    bindPassage,
    bindLetterHeads,
    bindTraining,
    bindSearch,
    bindTokenTable,
    keepSteady,
    bindStage,
    showReadouts,
    linkTokens,
    bindLegend,
  ]) {
    bind(app);
  }
  bindExports(app, figures);
  return [globe, map];
}
