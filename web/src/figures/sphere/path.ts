/** The typed text on the sphere: the state after each letter, joined in order. */

import { type App, shows } from "../../app";
import type { TypedPart, Vector } from "../../declarations";
import { circle, outlined, type Painter, type Pen, type Shape } from "../../draw/painter";
import type { Projection } from "../../draw/projection";
import { ON_FIELDS } from "../../draw/theme";
import { DEGREE, dot, toPlace } from "../../draw/vectors";
import { clamp, letterSign } from "../../format";
import { at } from "../../scene/parts";
import { PATH, paintLetter } from "../symbols";
import { type Area, around } from "../tags";
import { SMALL_VIEW } from "./dots";

/** The wide head's states lie off its slice, and a snapshot has no text of its own. */
export function shownPath(app: App): TypedPart | undefined {
  const typed = shows(app, "path") ? app.scene.get("typed") : undefined;
  return typed?.points?.length && app.scene.shown.snapshot < 0 ? typed : undefined;
}

/** How many letters, up to the probe's, are named. */
const NAMED = 4;
const STEP = 8 * DEGREE;

/** Great circles from point to point. On a long text d3's adaptive tracing would take a third of a frame. */
function through(projection: Projection, points: Vector[]): Shape {
  if (projection.zoom > 1)
    return projection.path({ type: "LineString", coordinates: points.map((point) => toPlace(point)) });
  return (pen) => {
    for (let k = 1; k < points.length; k++) traceArc(pen, projection, points[k - 1], points[k]);
  };
}

function traceArc(pen: Pen, projection: Projection, a: Vector, b: Vector): void {
  const angle = Math.acos(clamp(dot(a, b), -1, 1));
  const steps = Math.ceil(angle / STEP);
  let wasSeen = false;
  for (let step = 0; steps && step <= steps; step++) {
    const { x, y, side } = projection;
    const p = Math.sin(angle * (1 - step / steps)) / Math.sin(angle);
    const q = Math.sin((angle * step) / steps) / Math.sin(angle);
    const isSeen = projection.project(p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2]);
    // Near the map's rim, neighbours can lie far apart.
    const isNear = Math.abs(projection.x - x) + Math.abs(projection.y - y) < side / 3;
    if (isSeen && wasSeen && isNear) pen.lineTo(projection.x, projection.y);
    else if (isSeen) pen.moveTo(projection.x, projection.y);
    wasSeen = isSeen;
  }
}

/** The last few letters before the probe are named, and the rest of a long text is a faint web behind them. */
export function paintPath(painter: Painter, projection: Projection, typed: TypedPart | undefined): void {
  if (!typed?.points) return;
  const [letters, flat] = [[...typed.text], typed.points];
  const points = letters.map((_, place) => at(flat, place));
  const isSmall = projection.side < SMALL_VIEW;
  const first = Math.max(typed.at - NAMED + 1, 0);
  const spots = points.map((point) => projection.locate(point));

  const isLong = points.length > 60;
  painter.draw(through(projection, points), {
    stroke: PATH.stroke,
    width: Math.min(0.9, 1 / painter.density),
    alpha: isLong ? 0.16 : 0.3,
  });
  const [bead, size] = [{ fill: PATH.stroke, stroke: ON_FIELDS.halo, width: 0.6 }, isSmall ? 1.4 : 2.2];
  for (const spot of spots) {
    if (spot && isLong) painter.speck(...spot, 0.7 * size, PATH.stroke);
    else if (spot) painter.draw(circle(...spot, size), bead);
  }

  const recent = through(projection, points.slice(first, typed.at + 1));
  outlined(painter, recent, { ...PATH, width: isSmall ? 1.2 : PATH.width }, ON_FIELDS.halo);
  for (const { x, y, radius, letter } of beads(projection, typed)) paintLetter(painter, x, y, radius, letter);
}

function beads(projection: Projection, { text, points, at: last }: TypedPart) {
  const [first, radius] = [Math.max(last - NAMED + 1, 0), projection.side < SMALL_VIEW ? 5.5 : 8];
  return [...text].slice(first, last + 1).flatMap((letter, k) => {
    const spot = points && projection.locate(at(points, first + k));
    // The probe stands on the last, whose name goes beside it.
    const step = first + k === last ? 1.5 * radius : 0;
    return spot ? [{ x: spot[0] + step, y: spot[1] - step, radius, letter: letterSign(letter) }] : [];
  });
}

/** What the named letters cover, which the fields' names must keep clear of. */
export const pathAreas = (projection: Projection, typed: TypedPart | undefined): Area[] =>
  typed ? beads(projection, typed).map(({ x, y, radius }) => around(x, y, radius + 1)) : [];
