/** Gives life to the figures and panels that the templates have laid out. */

import type { App } from "./app";
import { one } from "./dom/elements";
import { areaChart } from "./figures/charts/area-chart";
import { lengthsChart } from "./figures/charts/lengths-chart";
import { lossChart } from "./figures/charts/loss-chart";
import { trainingChart } from "./figures/charts/training-chart";
import { mount } from "./figures/figure";
import { hullFigure } from "./figures/hull/hull";
import { bindPath, pathFigure } from "./figures/path/path-figure";
import { handleGestures } from "./figures/sphere/gestures";
import { Sphere } from "./figures/sphere/sphere";
import { bindAppearance } from "./frame/appearance";
import { keepArranged } from "./frame/arrangement";
import { bindEssay } from "./frame/essay";
import { bindFiguresShown } from "./frame/figures-shown";
import { bindLegend } from "./frame/legend";
import { bindSections } from "./frame/sections";
import { bindStage } from "./frame/stage";
import { keepSteady } from "./frame/steady";
import { bindTopics } from "./frame/topics";
import { bindTour } from "./frame/tour";
import { bindCentres } from "./panels/controls/centres";
import { bindControls } from "./panels/controls/controls";
import { bindInspector } from "./panels/controls/inspector";
import { showReadouts } from "./panels/controls/readouts";
import { bindSearch, bindTokenTable } from "./panels/controls/token-table";
import { bindUndo } from "./panels/controls/undo";
import { bindVocabulary } from "./panels/controls/vocabulary";
import { bindLetterHeads } from "./panels/letters/letter-heads";
import { bindTextBoxes } from "./panels/letters/text-box";
import { bindTextStrip } from "./panels/letters/text-strip";
import { bindTraining } from "./panels/letters/training";
import { bindLiveText } from "./panels/live/live-text";
import { bindModelPicker } from "./panels/live/model-picker";
import { bindWriting } from "./panels/live/writing";
import { modelFigures } from "./panels/models";
import { bindPassage } from "./panels/text/passage";
import { linkTokens } from "./panels/tokens";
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
    path: pathFigure(app, one("[data-figure=path]")),
    training: trainingChart(app, one("[data-figure=training]")),
    ...modelFigures(app),
  };
  bindPath(app, figures.path);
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
    bindModelPicker,
    bindLiveText,
    bindWriting,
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
