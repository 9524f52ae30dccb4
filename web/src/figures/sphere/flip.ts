/** The flip angle: the way from a state to its nearest border, labelled with its length. */

import type { App } from "../../app";
import type { FlipLine } from "../../declarations";
import { box, type Painter } from "../../draw/painter";
import type { Projection } from "../../draw/projection";
import { ON_FIELDS } from "../../draw/theme";
import { toPlace } from "../../draw/vectors";
import { degrees } from "../../format";
import { same } from "../../state/schema";
import { paintPrompt } from "../symbols";
import type { Area } from "../tags";

export const FLIP = { stroke: ON_FIELDS.probe, width: 2, dash: [4, 2.5] };

/** The pixels between the line and its label, which leave the probe's dot in sight. */
const GAP = 7;

/** A position of a text keeps its own state's line, wherever the probe goes. */
function shownFlip({ scene }: App): FlipLine | null {
  const [position, reading] = [scene.get("position"), scene.get("probe")];
  if (position) return position.flip;
  if (!reading?.flip_point || reading.flip_angle_deg === null) return null;
  return { point: reading.point, flip_point: reading.flip_point, flip_angle_deg: reading.flip_angle_deg };
}

/** All that `paintFlip` reads, apart from the projection. */
export function flipInputs(app: App): unknown[] {
  const flip = shownFlip(app);
  return [[flip?.point, flip?.flip_point, app.scene.get("probe")?.point].join()];
}

interface Label extends Area {
  text: string;
  size: number;
}

/** The label stands beside the line's middle: above it, or wherever it fits in the disc. */
function labelOf(painter: Painter, flip: FlipLine, projection: Projection): Label | undefined {
  const start = projection.locate(flip.point);
  if (!start) return undefined;
  // Beyond the rim, or across the map's, the line's end says only which way it goes.
  projection.project(...flip.flip_point);
  const [dx, dy] = [projection.x - start[0], projection.y - start[1]];
  const [length, angle] = [Math.hypot(dx, dy), Math.atan2(dy, dx)];
  const [cos, sin, along] = [Math.cos(angle), Math.sin(angle), Math.min(length, projection.radius / 2) / 2];
  const [text, size] = [degrees(flip.flip_angle_deg), projection.side > 400 ? 14 : 11];
  const [width, height] = [1.08 * painter.measure(text, size) + 6, size + 4];
  const aside = GAP + (Math.abs(sin) * width + Math.abs(cos) * height) / 2;
  const places = [1, -1].map((side) => side * (cos < 0 ? -aside : aside));
  const labels = [along, 0, -width].flatMap((forward) =>
    places.map((up) => ({
      text,
      size,
      width,
      height,
      left: start[0] + forward * cos + up * sin - width / 2,
      top: start[1] + forward * sin - up * cos - height / 2,
    })),
  );
  const fits = ({ left, top }: Area) =>
    [left, left + width].every((x) => [top, top + height].every((y) => projection.contains(x, y)));
  return labels.find(fits) ?? labels[0];
}

/** What the line of a text's state and its label cover, which the fields' labels must keep clear of. */
export function flipAreas(painter: Painter, { scene }: App, projection: Projection): Area[] {
  const flip = scene.get("position")?.flip;
  const label = flip && labelOf(painter, flip, projection);
  if (!label) return [];
  const [start, end] = [projection.locate(flip.point), projection.locate(flip.flip_point)];
  if (!start || !end) return [label];
  const [width, height] = [Math.abs(end[0] - start[0]), Math.abs(end[1] - start[1])];
  const [left, top] = [Math.min(start[0], end[0]), Math.min(start[1], end[1])];
  return [label, { left, top: top - 2, width, height: height + 4 }];
}

export function paintFlip(painter: Painter, app: App, projection: Projection): void {
  const flip = shownFlip(app);
  if (!flip) return;
  const coordinates = [toPlace(flip.point), toPlace(flip.flip_point)];
  painter.draw(projection.path({ type: "LineString", coordinates }), FLIP);
  // Once the probe has left the state, the state has the mark of any real one.
  const state = !same(flip.point, app.scene.get("probe")?.point) && projection.locate(flip.point);
  if (state) paintPrompt(painter, ...state, 5);
  const label = labelOf(painter, flip, projection);
  if (!label) return;
  const { text, size, left, top, width, height } = label;
  painter.draw(box(left, top, width, height), { fill: ON_FIELDS.halo, alpha: 0.92 });
  painter.text(text, left + width / 2, top + height / 2 + 0.5, {
    fill: FLIP.stroke,
    size,
    bold: true,
    align: "center",
  });
}
