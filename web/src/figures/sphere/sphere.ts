/** The globe and the map: the same drawing through two projections. */

import { geoGraticule } from "d3-geo";
import { type App, shows } from "../../app";
import type { Outline, Parts, Place, Settings } from "../../declarations";
import { type Painter, recorded } from "../../draw/painter";
import { Projection, rotationOf } from "../../draw/projection";
import { ON_FIELDS } from "../../draw/theme";
import { Tracing } from "../../draw/tracing";
import { exactImage, Shader } from "../../shading/shader";
import { type Figure, type Layer, remembered, sizeOf } from "../figure";
import { BAND, HATCH, paintState } from "../symbols";
import { Dots, SMALL_VIEW } from "./dots";
import { paintKey } from "./key";
import { paintLabels } from "./labels";
import { type Layout, shownNaive, shownStates, showsDots } from "./layout";
import { marksInputs, paintMarks, promptAreas } from "./marks";
import { pathAreas, shownPath } from "./path";
import { softField } from "./soft-field";

const GRATICULE = geoGraticule().step([30, 30]).precision(6)();
const IN_BAND = -1;

export class Sphere implements Figure {
  readonly exportSize: [number, number] = [640, 640];
  readonly layers: Layer[];
  readonly shader: Shader;
  #exportImage: HTMLCanvasElement | undefined;

  readonly #projection = remembered((side: number, view: Place | undefined, roll: number, zoom: number) =>
    view ? new Projection("globe", side, rotationOf(view, roll), zoom) : new Projection("map", side),
  );

  readonly #graticule = remembered((projection: Projection) => recorded(projection.path(GRATICULE)));

  readonly #former = remembered((...values: ConstructorParameters<typeof Tracing>) => new Tracing(...values));

  readonly #layout = remembered(
    (projection: Projection, tokens: Parts["tokens"], fields: Parts["fields"]): Layout => ({
      projection,
      tokens,
      fields,
      cells: new Tracing(fields.borders, projection, fields.owners[0]),
      dots: new Dots(projection, tokens, fields),
    }),
  );

  constructor(
    readonly app: App,
    readonly kind: "globe" | "map",
    readonly host: HTMLElement,
  ) {
    const { scene, store } = app;
    this.shader = new Shader(() => app.frames.request());
    const pick = (...names: (keyof Settings)[]) => names.map((name) => store.settings[name]);
    const shared = () => [
      ...(kind === "globe" ? pick("view", "roll", "zoom") : []),
      ...[scene.get("source"), scene.get("tokens"), scene.get("fields"), store.settings.dots],
      app.staged(),
    ];
    this.layers = [
      {
        inputs: () => [
          ...shared(),
          softField(app),
          this.shader.version,
          scene.get("band"),
          scene.get("states"),
          Boolean(shownPath(app)),
        ],
        paint: (painter) => this.#paintFields(painter),
      },
      {
        inputs: () => [
          ...(kind === "globe" ? pick("zoom", "shade") : []),
          Boolean(scene.get("fields")),
          ...(shownNaive(app) ? [...shared(), shownNaive(app)] : []),
        ],
        paint: (painter) => this.#paintOver(painter),
        isEmpty: () => !shownNaive(app) && !this.#hasLimb(),
      },
      {
        inputs: () => [
          ...(kind === "globe" ? pick("roll") : []),
          ...marksInputs(app),
          ...(shownPath(app) ? shared() : []),
        ],
        paint: (painter) => {
          const layout = this.layout(painter.width);
          if (!layout) return;
          // The names step aside for a text's path, which changes at each keystroke.
          if (shownPath(app)) this.#paintNames(painter, layout);
          paintMarks(painter, app, layout);
        },
      },
    ];
  }

  projection(side = sizeOf(this.host)[0]): Projection {
    const { view, roll, zoom } = this.app.store.settings;
    return this.kind === "globe"
      ? this.#projection(side, view, roll, zoom)
      : this.#projection(side, undefined, 0, 1);
  }

  layout(side?: number): Layout | undefined {
    const [tokens, fields] = [this.app.scene.get("tokens"), this.app.scene.get("fields")];
    return tokens && fields && this.#layout(this.projection(side), tokens, fields);
  }

  async prepare(density: number, signal: AbortSignal): Promise<void> {
    const [field, [side]] = [softField(this.app), this.exportSize];
    this.#exportImage = field && (await exactImage(field, this.projection(side), side * density, signal));
  }

  key(painter: Painter, top: number): number {
    return paintKey(painter, this.app, this.kind, top);
  }

  /** Where a colour's lightness is a number, no shadow may fall on it. */
  #hasLimb(): boolean {
    return this.kind === "globe" && this.app.store.settings.shade === "argmax";
  }

  /** The globe's shadow, and the naive rows. A shift of the gauge repaints nothing under them. */
  #paintOver(painter: Painter): void {
    const [layout, naive] = [this.layout(painter.width), shownNaive(this.app)];
    if (!layout) return;
    if (this.#hasLimb()) paintLimb(painter, layout.projection);
    if (naive) layout.dots.paintNaive(painter, naive);
  }

  #shading(painter: Painter, projection: Projection): HTMLCanvasElement | undefined {
    const [field, prepared] = [softField(this.app), this.#exportImage];
    this.#exportImage = undefined;
    if (!field) this.shader.stop();
    return (
      field &&
      (prepared ??
        this.shader.image(field, projection, Math.round(painter.width * Math.min(painter.density, 2))))
    );
  }

  #paintFields(painter: Painter): void {
    const { app } = this;
    const { config, scene } = app;
    const [layout, labels] = [this.layout(painter.width), scene.get("source")?.labels];
    if (!layout || !labels) return;
    const { projection, tokens, fields, cells, dots } = layout;
    const image = this.#shading(painter, projection);
    const crowded = cells.regions.length > 250;
    painter.within(projection.disc, () => {
      if (image) painter.image(image, 0, 0, projection.side);
      else {
        for (const token of cells.regions) {
          painter.draw(cells.region(token), {
            fill: config.palette[fields.colour[token]],
            holes: true,
            title: labels[token],
          });
        }
      }
      if (!crowded && projection.zoom < 6)
        painter.draw(this.#graticule(projection), { stroke: ON_FIELDS.ink, width: 0.5, alpha: 0.16 });
      if (fields.former && shows(app, "former"))
        paintPruned(painter, this.#former(fields.former, projection, tokens.order[0]), fields.pruned);
      if (shows(app, "band")) paintBand(painter, projection, scene.get("band"));
      const width = crowded ? Math.min(0.7, 1 / painter.density) : 1;
      painter.draw(cells.lines(), { stroke: ON_FIELDS.ink, width, alpha: image ? 0.4 : 0.72 });
      paintStates(painter, projection, shownStates(app)?.points);
      if (showsDots(app)) dots.paint(painter, config.palette, app.staged().marks);
      if (!shownPath(app)) this.#paintNames(painter, layout);
    });
  }

  #paintNames(painter: Painter, layout: Layout): void {
    const [{ app }, { projection }] = [this, layout];
    const [style, path, states] = [app.scene.offer.labels, shownPath(app), shownStates(app)];
    // In a small view, words would hide the states.
    if (states && projection.side < SMALL_VIEW && style !== "letters") return;
    paintLabels(painter, layout, app.scene.get("source")?.labels ?? [], {
      style,
      hasHalo: Boolean(states || path) || ["entropy", "token"].includes(app.store.settings.shade),
      dots: showsDots(app) ? layout.dots.list : [],
      tags: [...promptAreas(painter, app, projection), ...pathAreas(projection, path)],
    });
  }
}

/** Darkens the globe towards its edge, as if lit from the upper left. Its middle keeps the fields' own colours. */
function paintLimb(painter: Painter, { disc, centre, radius, zoom }: Projection): void {
  if (zoom > 1.6) return;
  const whole = radius * zoom;
  const stops: [number, string][] = [
    [0.7, "#10142800"],
    [0.8, "#10142814"],
    [0.9, "#10142838"],
    [1, "#10142873"],
  ];
  painter.gradient(disc, centre - 0.09 * whole, centre - 0.11 * whole, 1.15 * whole, stops);
}

/** Hatches the cells that pruning has handed to their neighbours. */
function paintPruned(painter: Painter, former: Tracing, pruned: Uint8Array): void {
  const lost = former.regions.filter((token) => pruned[token]);
  if (!lost.length) return;
  painter.hatch(
    lost.map((token) => former.region(token)),
    HATCH,
  );
  if (lost.length < 300)
    painter.draw(
      former.lines((token) => pruned[token]),
      { stroke: ON_FIELDS.ink, width: 0.7, alpha: 0.45, dash: [2, 2] },
    );
}

function paintBand(painter: Painter, projection: Projection, band: Outline | null | undefined): void {
  if (!band) return;
  const tracing = new Tracing(band, projection, IN_BAND);
  painter.draw(tracing.region(IN_BAND), { ...BAND, holes: true });
  if (band.left.length < 1500)
    painter.draw(tracing.lines(), { stroke: ON_FIELDS.probe, width: 0.6, alpha: 0.6 });
}

function paintStates(painter: Painter, projection: Projection, points: Float32Array | undefined): void {
  if (!points) return;
  const half = (points.length > 6000 ? 0.5 : 0.85) * Math.min(Math.sqrt(projection.side / 350), 1.2);
  for (let k = 0; k < points.length; k += 3) {
    if (!projection.project(points[k], points[k + 1], points[k + 2])) continue;
    paintState(painter, projection.x, projection.y, half);
  }
}
