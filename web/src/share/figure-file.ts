/** A figure as an SVG or PNG file: on the theme's paper, with its key, and as it was when it was asked for. */

import type { App } from "../app";
import { element } from "../dom/elements";
import { CanvasPainter } from "../draw/canvas-painter";
import { box, type Painter } from "../draw/painter";
import { SvgPainter } from "../draw/svg-painter";
import { areaChart } from "../figures/charts/area-chart";
import { lengthsChart } from "../figures/charts/lengths-chart";
import { lossChart } from "../figures/charts/loss-chart";
import type { Figure } from "../figures/figure";
import { hullFigure } from "../figures/hull/hull";
import { pathFigure } from "../figures/path/path-figure";
import { Sphere } from "../figures/sphere/sphere";
import type { Progress } from "../scene/engine";
import { CORE, type PartName, PICTURE } from "../scene/parts";
import { type Moment, partsAt, stillApp } from "./moment";

const PNG_DENSITY = 4;
const KEY_GAP = 8;

/**
 * These figures draw computed parts, which may take a while. So each is made anew for its export, from an app
 * that stands still. `needs` is what it draws beyond the picture. Any other figure is painted at once.
 */
const COMPUTED: Record<string, { make(app: App, host: HTMLElement): Figure; needs?: PartName[] }> = {
  globe: { make: (app, host) => new Sphere(app, "globe", host) },
  map: { make: (app, host) => new Sphere(app, "map", host) },
  chart: { make: areaChart },
  lengths: { make: lengthsChart },
  hull: { make: hullFigure, needs: ["hull"] },
  path: { make: pathFigure },
  loss: { make: lossChart, needs: ["curves"] },
};

export async function figureFile(
  moment: Moment,
  name: string,
  onScreen: Figure,
  format: string,
  progress: Progress,
): Promise<BlobPart> {
  const title = onScreen.host.getAttribute("aria-label") ?? name;
  const figure = name in COMPUTED ? await stillFigure(moment, name, progress) : onScreen;
  const { font, paper } = moment.app.theme;
  const [[width], height] = [figure.exportSize, heightWithKey(figure, font)];
  if (format === "svg") {
    const painter = new SvgPainter(width, height, font, title);
    painter.draw(box(0, 0, width, height), { fill: paper });
    await paintWhole(figure, painter, progress.signal);
    return painter.toString();
  }
  const canvas = element("canvas");
  await paintWhole(figure, new CanvasPainter(canvas, width, height, PNG_DENSITY, font), progress.signal);
  // The paper comes last, because a round view erases all that lies outside its disc.
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  Object.assign(context, { globalCompositeOperation: "destination-over", globalAlpha: 1, fillStyle: paper });
  context.fillRect(0, 0, width, height);
  const image = await new Promise<Blob | null>((resolve) => canvas.toBlob(resolve));
  if (!image) throw new Error("The browser could not make an image this large.");
  return image;
}

async function stillFigure(moment: Moment, name: string, progress: Progress): Promise<Figure> {
  const { make, needs = [] } = COMPUTED[name];
  // Without Python, the screen does without the picture's lesser parts too.
  const picture = moment.app.engine.state === "failed" ? CORE : PICTURE;
  return make(stillApp(moment, await partsAt(moment, [...picture, ...needs], progress)), element("div"));
}

function heightWithKey(figure: Figure, font: string): number {
  const [width, height] = figure.exportSize;
  const trial = new CanvasPainter(element("canvas"), width, height, 1, font);
  return Math.ceil(figure.key?.(trial, height + KEY_GAP) ?? height);
}

async function paintWhole(figure: Figure, painter: Painter, signal: AbortSignal): Promise<void> {
  await figure.prepare?.(painter.density, signal);
  signal.throwIfAborted();
  for (const layer of figure.layers) layer.paint(painter);
  figure.key?.(painter, figure.exportSize[1] + KEY_GAP);
}
