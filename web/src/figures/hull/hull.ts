/** The points and their convex hull, seen from the globe's side, with the probe's supporting plane. */

import { type App, highlighted, labelOf, shows } from "../../app";
import type { Parts, Vector } from "../../declarations";
import { circle, line, type Painter, polygon, type Shape, saltire, together } from "../../draw/painter";
import { cross, dot, scaled, sum, unit } from "../../draw/vectors";
import { shortened } from "../../format";
import { at } from "../../scene/parts";
import { type Figure, remembered } from "../figure";
import { hasSurfaced } from "../sphere/dots";
import { paintKey, showsDrift } from "../sphere/key";
import { paintArrow, paintCorner, paintHollow, paintSurfaced } from "../symbols";
import { handleDrags } from "./hull-gestures";
import { hullView, type Screen } from "./hull-view";

type Hull = NonNullable<Parts["hull"]>;

const MOST_SHADED_EDGES = 500;
const MOST_POINTS = 400;

/** Edges that share a normal bound one face, which is drawn as a fan of triangles. */
const facesOf = remembered((hull: Hull) => {
  const faces = new Map<string, { normal: Vector; edges: number[] }>();
  for (const normals of [hull.before, hull.after]) {
    for (const edge of hull.first.keys()) {
      const normal = at(normals, edge);
      const key = normal.map((value) => Math.round(value * 1e5)).join();
      if (!faces.has(key)) faces.set(key, { normal, edges: [] });
      faces.get(key)?.edges.push(edge);
    }
  }
  return [...faces.values()];
});

export function hullFigure(app: App, host: HTMLElement): Figure {
  const { scene, store } = app;
  handleDrags(app, host);
  // The hull follows the picture by a moment. Meanwhile the last drawing stays.
  let ready: unknown[] = [];
  const inputs = () => {
    const { view, roll, token } = store.settings;
    const parts = [scene.get("hull"), scene.get("tokens"), scene.get("fields"), scene.get("inspection")];
    const probe = scene.get("probe");
    const plane = [probe?.winner, probe?.point].join();
    if (parts[0] !== undefined) ready = [...parts, plane, view, roll, token, app.staged(), app.hovered];
    return ready;
  };
  return {
    host,
    exportSize: [480, 480],
    layers: [{ inputs, paint: (painter) => paint(painter, app) }],
    key: (painter, top) => paintKey(painter, app, "hull", top),
  };
}

function paint(painter: Painter, app: App): void {
  const { scene, store, theme } = app;
  const [hull, tokens, fields, probe] = [
    scene.get("hull"),
    scene.get("tokens"),
    scene.get("fields"),
    shows(app, "plane") ? scene.get("probe") : undefined,
  ];
  if (!tokens || !fields) return;
  const { toward, right, up, reach, screen } = hullView(
    painter.width,
    painter.height,
    store.settings,
    tokens,
  );
  const places = new Array<[number, number]>(tokens.scale.length);
  const place = (token: number) => {
    places[token] ??= screen(at(tokens.points, token));
    return places[token];
  };

  if (hull) paintSolid(painter, app, hull, toward, sum(toward, scaled(up, 0.8), scaled(right, -0.6)), place);
  paintPoints(painter, app, tokens, fields, toward, place);
  const named = new Set([...(probe ? [probe.winner] : []), ...highlighted(app)]);
  if (scene.offer.labels === "letters") paintLetters(painter, app, named, place);
  if (showsDrift(app))
    paintArrow(painter, theme.naive, screen(scaled(tokens.mean, -1)), screen([0, 0, 0]), 2.5);
  const inspection = scene.get("inspection");
  for (const { id } of inspection?.enclosing ?? []) {
    if (inspection)
      painter.draw(line(place(inspection.id), place(id)), { stroke: theme.ink, width: 1.2, dash: [1.5, 3] });
  }
  if (probe)
    paintPlane(painter, theme.probe, screen, probe.point, at(tokens.points, probe.winner), up, reach);
  for (const token of named) {
    const [[x, y], colour] = [place(token), token === probe?.winner ? theme.probe : theme.ink];
    painter.draw(circle(x, y, 6), { stroke: colour, width: 1.5 });
    const text = shortened(labelOf(app, token), 14);
    const fits = x + 9 + 1.1 * painter.measure(text, 12) < painter.width;
    const align = x > painter.width * (fits ? 0.7 : 0.5) ? "right" : "left";
    painter.text(text, x + (align === "left" ? 9 : -9), y, {
      fill: colour,
      size: 12,
      bold: true,
      halo: theme.paper,
      align,
    });
  }
}

function paintSolid(
  painter: Painter,
  { theme }: App,
  hull: Hull,
  toward: Vector,
  light: Vector,
  place: (token: number) => [number, number],
): void {
  const detailed = hull.first.length <= MOST_SHADED_EDGES;
  for (const { normal, edges } of detailed ? facesOf(hull) : []) {
    if (dot(normal, toward) <= 0) continue;
    const hub = place(hull.first[edges[0]]);
    const fan = edges.map((edge) => polygon(hub, place(hull.first[edge]), place(hull.second[edge])));
    painter.draw(together(fan), {
      fill: theme.scale,
      alpha: 0.3 - 0.25 * Math.max(dot(normal, unit(light)), 0),
    });
  }
  const [tx, ty, tz] = toward;
  const faces = (normals: Float32Array, k: number) =>
    normals[k] * tx + normals[k + 1] * ty + normals[k + 2] * tz >= 0;
  const edges =
    (front: boolean): Shape =>
    (pen) => {
      for (let edge = 0; edge < hull.first.length; edge++) {
        if ((faces(hull.before, 3 * edge) || faces(hull.after, 3 * edge)) !== front) continue;
        const from = place(hull.first[edge]);
        const to = place(hull.second[edge]);
        pen.moveTo(from[0], from[1]);
        pen.lineTo(to[0], to[1]);
      }
    };
  if (detailed) painter.draw(edges(false), { stroke: theme.muted, width: 0.5, alpha: 0.3 });
  painter.draw(edges(true), { stroke: theme.ink, width: detailed ? 0.8 : 0.4, alpha: 0.55 });
}

function paintPoints(
  painter: Painter,
  { config, theme }: App,
  tokens: Parts["tokens"],
  fields: Parts["fields"],
  toward: Vector,
  place: (token: number) => [number, number],
): void {
  const count = tokens.scale.length;
  const radius = Math.min(painter.height / 55, 3.8) * (count > 200 ? 0.65 : 1);
  for (let token = 0; token < count; token += Math.ceil(count / MOST_POINTS)) {
    if (fields.area[token]) continue;
    const [x, y] = place(token);
    if (fields.pruned[token]) painter.draw(saltire(x, y, 0.6 * radius), { stroke: theme.pruned });
    else if (count > 200) painter.speck(x, y, 0.7, theme.muted, 0.7);
    else paintHollow(painter, x, y, 0.7 * radius);
  }
  for (const token of fields.owners.length > MOST_POINTS ? [] : fields.owners) {
    const alpha = dot(at(tokens.points, token), toward) < 0 ? 0.4 : 1;
    if (hasSurfaced(tokens, fields, token)) paintSurfaced(painter, ...place(token), 1.9 * radius);
    else paintCorner(painter, ...place(token), radius, config.palette[fields.colour[token]], alpha);
  }
}

/** Single letters are short enough to name every point, but for those that would cover another. */
function paintLetters(
  painter: Painter,
  app: App,
  named: Set<number>,
  place: (token: number) => [number, number],
): void {
  const taken = [...named].map(place);
  for (const token of app.scene.get("tokens")?.order ?? []) {
    const [x, y] = place(token);
    if (taken.some(([across, down]) => Math.hypot(across - x, down - y) < 11)) continue;
    taken.push([x, y]);
    painter.text(labelOf(app, token), x + 4, y - 5, { fill: app.theme.ink, size: 11, halo: app.theme.paper });
  }
}

/** The plane through the winner that faces the state x, and x as an arrow standing on it. */
function paintPlane(
  painter: Painter,
  colour: string,
  screen: Screen,
  state: Vector,
  winner: Vector,
  up: Vector,
  reach: number,
): void {
  const side = cross(up, state);
  const first = unit(Math.hypot(...side) > 1e-6 ? side : cross([up[1], -up[2], up[0] + 0.5], state));
  const second = cross(state, first);
  const corner = (a: number, b: number) =>
    screen(sum(winner, scaled(first, 0.3 * reach * a), scaled(second, 0.3 * reach * b)));
  const plane = polygon(corner(-1, -1), corner(1, -1), corner(1, 1), corner(-1, 1));
  painter.draw(plane, { fill: colour, alpha: 0.14 });
  painter.draw(plane, { stroke: colour, alpha: 0.8 });
  paintArrow(painter, colour, screen(winner), screen(sum(winner, scaled(state, 0.26 * reach))), 1.5);
}
