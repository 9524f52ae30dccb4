/** The plane of the winner's two leads, on which three tokens have fields and each step is an arrow. */

import { scaleLinear } from "d3-scale";
import { circle, line, type Painter, polygon, type Shape } from "../../draw/painter";
import { ON_FIELDS, type Theme } from "../../draw/theme";
import { clamp, shortened } from "../../format";
import { type Frame, tickNumber } from "../axes";
import { colourOf, type FacedPath, shortName } from "./steps";

type Point = [number, number];

/** Each side of zero takes at least this share of an axis, so that all three fields are seen. */
const LEAST_SHARE = 0.26;
const NAMED_ARROWS = 3;
const REACH = 22;
/** A name is kept clear of points this far apart along each arrow. */
const INK_SPACING = 4;

export interface Plane {
  /** The step whose arrow is nearest to a point, or −1 if none is within reach. */
  stepAt(x: number, y: number): number;
  light(painter: Painter, step: number): void;
}

/** Paints the plane, with its axes, within `room`. */
export function paintPlane(
  painter: Painter,
  theme: Theme,
  palette: string[],
  path: FacedPath,
  room: Frame,
): Plane {
  const frame = { ...room, left: room.left + 38, bottom: room.bottom - 28 };
  const leads: Point[] = [[0, 0]];
  for (const [index, { push }] of path.steps.entries())
    leads.push([leads[index][0] + push[0], leads[index][1] + push[1]]);
  const [[left, right], [low, high]] = [0, 1].map((k) => span(leads.map((lead) => lead[k])));
  const x = scaleLinear([left, right], [frame.left, frame.right]);
  const y = scaleLinear([low, high], [frame.bottom, frame.top]);
  const place = ([u, v]: number[]): Point => [x(u), y(v)];

  // The rivals tie along the diagonal, which leaves the picture at `far`.
  const far = Math.max(left, low);
  // biome-ignore format: a field is a line
  const fields = [
    [[0, 0], [right, 0], [right, high], [0, high]],
    [[0, 0], [0, high], [left, high], [left, far], [far, far]],
    [[0, 0], [right, 0], [right, low], [far, low], [far, far]],
  ];
  for (const [token, corners] of fields.entries()) {
    const style = { fill: palette[path.colours[token]], stroke: ON_FIELDS.ink, width: 0.7 };
    painter.draw(polygon(...corners.map(place)), { ...style, title: path.names[token] });
  }

  const [width, height] = [frame.right - frame.left, frame.bottom - frame.top];
  const [winner, first, second] = path.names.map((name) => shortened(name, clamp(width / 20, 8, 24) | 0));
  const tick = { fill: theme.muted, size: 10 };
  const title = { fill: theme.ink, size: 11, align: "center" } as const;
  for (const value of x.ticks(clamp(width / 70, 2, 6)))
    painter.text(tickNumber(value), x(value), frame.bottom + 8, { ...tick, align: "center" });
  for (const value of y.ticks(clamp(height / 50, 2, 6)))
    painter.text(tickNumber(value), frame.left - 4, y(value), { ...tick, align: "right" });
  painter.text(`lead over ${first}`, frame.left + width / 2, frame.bottom + 21, title);
  painter.text(`lead over ${second}`, room.left + 7, frame.top + height / 2, { ...title, upright: true });

  const places = leads.map(place);
  const paintArrow = (
    on: Painter,
    index: number,
    weight: number,
    colour = colourOf(path.steps[index], ON_FIELDS),
  ) =>
    on.draw(arrow(places[index], places[index + 1], 4 + 1.8 * weight), {
      fill: colour,
      stroke: colour,
      width: weight,
      title: path.titles[index],
    });
  for (const index of path.steps.keys()) if (index !== path.strongest) paintArrow(painter, index, 1.1);
  paintArrow(painter, path.strongest, 3);
  painter.draw(circle(...places[0], 3), { fill: ON_FIELDS.halo, stroke: ON_FIELDS.ink });
  painter.draw(circle(...places[path.steps.length], 4), { fill: ON_FIELDS.probe, stroke: ON_FIELDS.halo });

  const name = { fill: ON_FIELDS.ink, size: height < 200 ? 12 : 14 };
  painter.text(winner, frame.right - 5, frame.top + 11, { ...name, align: "right", bold: true });
  painter.text(first, frame.left + 5, frame.top + 11, name);
  painter.text(second, frame.right - 5, frame.bottom - 10, { ...name, align: "right" });
  nameArrows(painter, path, places, frame);

  return {
    stepAt(...point) {
      const distances = path.steps.map((_, index) => distance(point, places[index], places[index + 1]));
      const least = Math.min(...distances);
      return least < REACH ? distances.indexOf(least) : -1;
    },
    light(on, step) {
      const [start, end] = [places[step], places[step + 1]];
      paintArrow(on, step, 7, ON_FIELDS.halo);
      paintArrow(on, step, 3.5);
      // An arrow that is too short to see gets a ring.
      if (Math.hypot(end[0] - start[0], end[1] - start[1]) < 10)
        on.draw(circle(...end, 9), { stroke: colourOf(path.steps[step], ON_FIELDS), width: 2 });
    },
  };
}

function span(leads: number[]): Point {
  const [least, most] = [Math.min(...leads), Math.max(...leads)];
  const extent = most - least || 1;
  const [low, high] = [least - 0.14 * extent, most + 0.2 * extent];
  const odds = LEAST_SHARE / (1 - LEAST_SHARE);
  return [Math.min(low, -high * odds), Math.max(high, -low * odds)];
}

function arrow([x0, y0]: Point, [x, y]: Point, tip: number): Shape {
  const share = Math.min(tip / Math.hypot(x - x0, y - y0), 0.5);
  const [dx, dy] = [(x0 - x) * share, (y0 - y) * share];
  return line(
    [x0, y0],
    [x, y],
    [x + dx + 0.45 * dy, y + dy - 0.45 * dx],
    [x + dx - 0.45 * dy, y + dy + 0.45 * dx],
    [x, y],
  );
}

/** Names the step that answers the question and the longest arrows, each where it hides least of the path. */
function nameArrows(painter: Painter, path: FacedPath, places: Point[], frame: Frame): void {
  const length = (index: number) => Math.hypot(...[0, 1].map((k) => places[index + 1][k] - places[index][k]));
  const longest = [...path.steps.keys()].sort((a, b) => length(b) - length(a));
  const along = (index: number, share: number) =>
    [0, 1].map((k) => places[index][k] + share * (places[index + 1][k] - places[index][k]));
  const inked = [...path.steps.keys()].flatMap((index) => {
    const gaps = Math.ceil(length(index) / INK_SPACING) || 1;
    return Array.from({ length: gaps + 1 }, (_, k) => along(index, k / gaps));
  });
  const taken: Point[] = [];
  for (const index of new Set([
    path.strongest,
    ...longest.slice(0, frame.bottom - frame.top < 200 ? 0 : NAMED_ARROWS),
  ])) {
    const [step, isAnswer] = [path.steps[index], index === path.strongest];
    const half = painter.measure(shortName(step), 11) / 2 + 4;
    const covered = (points: number[][], [x, y]: Point, reach = 0) =>
      points.filter(([u, v]) => Math.abs(u - x) < half + reach && Math.abs(v - y) < 9 + reach / 6).length;
    const [at] = [0.5, 0.3, 0.7]
      .map((share) => along(index, share))
      .flatMap(([x, y]) => [1, -1].flatMap((side) => [10, -10].map((up): Point => [x + side * half, y + up])))
      .map(([x, y]): Point => [clamp(x, frame.left + half, frame.right - half), y])
      .sort((a, b) => covered(inked, a) - covered(inked, b));
    if (!isAnswer && (covered(inked, at) || covered(taken, at, 36))) continue;
    taken.push(at);
    const style = { fill: colourOf(step, ON_FIELDS), size: 11, align: "center", bold: isAnswer } as const;
    painter.text(shortName(step), ...at, { ...style, halo: isAnswer ? ON_FIELDS.halo : undefined });
  }
}

/** From a point to the nearest place on a segment. */
function distance([x, y]: Point, [x0, y0]: Point, [x1, y1]: Point): number {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const share = clamp(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return Math.hypot(x - x0 - share * dx, y - y0 - share * dy);
}
