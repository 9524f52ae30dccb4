/** The key to the globe, the map and the hull. It lists what is on them now, drawn by the code that draws them. */

import { type App, labelOf, shows } from "../../app";
import type { MarkName } from "../../declarations";
import { box, circle, diamond, line, type Painter, saltire } from "../../draw/painter";
import { deepened, ON_FIELDS, rgb } from "../../draw/theme";
import { decimal, shortened } from "../../format";
import { type Key, paintLegend } from "../axes";
import * as symbols from "../symbols";
import { hasSurfaced, MOST_DOTS, tethersOf } from "./dots";
import { FLIP } from "./flip";
import { shownNaive, shownStates, showsDots } from "./layout";
import { shownPath } from "./path";
import { softField } from "./soft-field";

type KeyName = MarkName | "shading" | "corner" | "drift";

export interface ViewKey {
  name: KeyName;
  text: string;
  width: number;
  /** Paints the symbol about a point. */
  paint(painter: Painter, x: number, y: number): void;
}

export const KEY_HEIGHT = 14;
/** The marks are the same in both themes, because the fields are. So in a key they stand on a field's ground. */
const GROUND = "#c9d3df";

const SWATCH_WIDTH = 20;

const swatch = (x: number, y: number) =>
  box(x - SWATCH_WIDTH / 2, y - KEY_HEIGHT / 2, SWATCH_WIDTH, KEY_HEIGHT);

/** Each entry's words and symbol. */
function entries(palette: string[]): Record<Exclude<KeyName, "shading">, [string, ViewKey["paint"]]> {
  const ink = deepened(palette[6]);
  return {
    path: ["state after a typed letter", (painter, x, y) => symbols.paintLetter(painter, x, y, 6, "a")],
    band: ["within ε of a border", (painter, x, y) => painter.draw(swatch(x, y), symbols.BAND)],
    states: [
      "calibration states",
      (painter, x, y) => {
        for (let k = 0; k < 8; k++) symbols.paintState(painter, x + 2 * k - 7, y + ((5 * k) % 9) - 4, 0.85);
      },
    ],
    former: ["area that changed hands", (painter, x, y) => painter.hatch([swatch(x, y)], symbols.HATCH)],
    surfaced: ["surfaced", (painter, x, y) => symbols.paintSurfaced(painter, x, y + 0.5, 6)],
    pruned: [
      "pruned",
      (painter, x, y) => painter.draw(saltire(x, y, 3), { stroke: symbols.CROSS, width: 1.2 }),
    ],
    naive: ["naive row, shifted", (painter, x, y) => symbols.paintNaive(painter, x, y, 3.4)],
    prompt: ["a prompt’s state", (painter, x, y) => symbols.paintPrompt(painter, x, y + 1, 5)],
    enclosure: [
      "to those that enclose it",
      (painter, x, y) => painter.draw(line([x - 8, y], [x + 8, y]), symbols.ENCLOSURE),
    ],
    probe: ["probe", (painter, x, y) => symbols.paintProbeDot(painter, x, y, 4)],
    flip: ["to the nearest border", (painter, x, y) => painter.draw(line([x - 8, y], [x + 8, y]), FLIP)],
    cone: ["cone of turns up to ε", (painter, x, y) => symbols.paintCone(painter, circle(x, y, 5))],
    dot: [
      "token, sized by its row",
      (painter, x, y) => {
        symbols.paintDot(painter, x - 5.5, y, 2.2, ink);
        symbols.paintDot(painter, x + 3.5, y, 4.6, ink);
      },
    ],
    corner: ["corner of the hull", (painter, x, y) => symbols.paintCorner(painter, x, y, 3.8, palette[6])],
    plane: [
      "the plane that faces the probe",
      (painter, x, y) => painter.draw(diamond(x, y, 6), { stroke: ON_FIELDS.probe }),
    ],
    unreachable: ["unreachable: no field", (painter, x, y) => symbols.paintHollow(painter, x, y, 3.2)],
    drift: [
      "the mean row",
      (painter, x, y) => symbols.paintArrow(painter, ON_FIELDS.naive, [x - 8, y], [x + 8, y], 2),
    ],
    tether: [
      "to its field",
      (painter, x, y) => {
        painter.draw(line([x - 4, y], [x + 7, y]), { stroke: ink, ...symbols.TETHER });
        symbols.paintDot(painter, x - 4, y, 3, ink);
      },
    ],
    centre: ["globe’s centre", (painter, x, y) => symbols.paintPlus(painter, x, y, 4.5)],
  };
}

/** The hull shows the mean row as an arrow while a snapshot of training is on screen. */
export const showsDrift = ({ scene }: App): boolean =>
  scene.shown.snapshot >= 0 && scene.offer.controls.includes("snapshot");

/** The entries for what these figures draw. */
export function viewKeys(app: App, figures: string[]): ViewKey[] {
  const { config, scene, store } = app;
  const [tokens, fields, source] = [scene.get("tokens"), scene.get("fields"), scene.get("source")];
  if (!tokens || !fields || !source) return [];
  const [hasHull, hasMap] = [figures.includes("hull"), figures.includes("map")];
  const hasView = hasMap || figures.includes("globe");
  const hasDots = hasView && showsDots(app);
  const hasAll = hasDots && fields.area.length <= MOST_DOTS;
  /** The hull draws these whether or not the views do. */
  const onEither = (mark: MarkName, isOnViews: boolean) => hasHull || (isOnViews && shows(app, mark));
  const onViews = (mark: MarkName) => hasView && shows(app, mark);
  const drawn: Record<Exclude<KeyName, "shading">, unknown> = {
    surfaced:
      onEither("surfaced", hasDots) && fields.owners.some((token) => hasSurfaced(tokens, fields, token)),
    pruned: onEither("pruned", hasAll) && fields.pruned.includes(1),
    enclosure: onEither("enclosure", hasDots) && scene.get("inspection")?.enclosing.length,
    unreachable: onEither("unreachable", hasAll) && scene.get("census")?.unreachable,
    corner: hasHull,
    plane: hasHull && shows(app, "plane"),
    drift: hasHull && showsDrift(app),
    path: hasView && shownPath(app),
    band: onViews("band") && scene.get("band"),
    states: hasView && shownStates(app),
    former: onViews("former") && fields.former,
    naive: hasView && shownNaive(app),
    prompt: onViews("prompt") && source.marks.length,
    probe: onViews("probe"),
    flip: onViews("flip") && scene.get("probe")?.flip_point,
    cone: onViews("cone") && store.settings.eps,
    dot: hasDots,
    tether: hasDots && shows(app, "tether") && tethersOf(tokens, fields).size,
    centre: hasMap && shows(app, "centre"),
  };
  const reworded: Partial<Record<KeyName, string | false>> = {
    unreachable: scene.offer.extent === "slice" && "no field on this slice",
    states: scene.shown.states === "real" && "real states",
  };
  const keys = Object.entries(entries(config.palette))
    .filter(([name]) => drawn[name as MarkName])
    .map(
      ([name, [text, symbol]]): ViewKey => ({
        name: name as KeyName,
        text: reworded[name as KeyName] || text,
        width: SWATCH_WIDTH,
        paint(painter, x, y) {
          painter.draw(swatch(x, y), { fill: GROUND });
          symbol(painter, x, y);
        },
      }),
    );
  return hasView ? [...shadingKey(app), ...keys] : keys;
}

function shadingKey(app: App): ViewKey[] {
  const field = softField(app);
  if (!field) return [];
  const { palette, ramps } = app.config;
  const text = {
    blend: "colours mixed by probability",
    entropy: `entropy, 0 to ${decimal(field.greatestEntropy, 1)} nats`,
    token: `probability of “${shortened(labelOf(app, field.token), 12)}”, 0 to 1 by square root`,
  }[field.mode];
  const stops = (field.mode === "blend" ? [palette[6], palette[2]] : ramps[field.mode]).map(rgb);
  const width = field.mode === "blend" ? 28 : 56;
  function paint(painter: Painter, x: number, y: number): void {
    for (let step = 0; step < width; step += 2) {
      const place = (step / (width - 2)) * (stops.length - 1);
      const below = Math.min(Math.floor(place), stops.length - 2);
      const mixed = stops[below].map((low, k) =>
        Math.round(low + (place - below) * (stops[below + 1][k] - low)),
      );
      painter.draw(box(x - width / 2 + step, y - KEY_HEIGHT / 2, Math.min(3, width - step), KEY_HEIGHT), {
        fill: `rgb(${mixed})`,
      });
    }
  }
  return [{ name: "shading", text, width, paint }];
}

/** Paints the key across an export from `top` down, and returns where it ends. */
export function paintKey(painter: Painter, app: App, view: string, top: number): number {
  const keys = viewKeys(app, [view]).map(
    ({ text, width, paint }): Key => ({ text, width, symbol: (x, y) => paint(painter, x, y) }),
  );
  painter.draw(box(0, top, painter.width, painter.height - top), { fill: app.theme.paper });
  return paintLegend(painter, app.theme, keys, { left: 8, top: top + 6, leading: 19 }) - 2;
}
