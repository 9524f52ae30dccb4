/** What lies over the fields: the text's path, highlights, the probe and its cone, cluster centres and real states. */

import { geoCircle } from "d3-geo";
import { type App, highlighted, probePlace, shows } from "../../app";
import type { Place, Vector } from "../../declarations";
import { box, circle, line, outlined, type Painter, recorded, type Shape } from "../../draw/painter";
import type { Projection } from "../../draw/projection";
import { ON_FIELDS } from "../../draw/theme";
import { DEGREE, dot, toPlace, toVector } from "../../draw/vectors";
import { clamp, significant } from "../../format";
import { at } from "../../scene/parts";
import { ENCLOSURE, paintCone, paintPlus, paintProbeDot, paintPrompt } from "../symbols";
import { around, paintTag, promptTags, tagAt, tokenTag } from "../tags";
import { flipAreas, flipInputs, paintFlip } from "./flip";
import { type Layout, shownNaive, showsDots } from "./layout";
import { paintPath, shownPath } from "./path";

const { ink, halo } = ON_FIELDS;
const PROMPT_RADIUS = 7;

/** All that `paintMarks` reads. Unless a token is picked out, most drags change none of it. */
export function marksInputs(app: App): unknown[] {
  const { scene, store } = app;
  const { view, zoom, eps, token, states, centres, dots } = store.settings;
  const [tokens, fields, inspection] = [scene.get("tokens"), scene.get("fields"), scene.get("inspection")];
  const picked = [tokens, fields, inspection, shownNaive(app), token, app.hovered, dots];
  return [
    ...[
      view,
      zoom,
      eps,
      states,
      centres,
      app.staged(),
      scene.get("source"),
      shownPath(app),
      Boolean(tokens && fields),
    ],
    probePlace(app).join(),
    ...flipInputs(app),
    ...(inspection || highlighted(app).length ? picked : []),
  ];
}

export function paintMarks(painter: Painter, app: App, layout: Layout): void {
  const { projection } = layout;
  const { view, zoom, states, centres, bare } = app.store.settings;
  const isMap = projection.kind === "map";
  const paintOnSphere = () => {
    paintEnclosure(painter, app, layout);
    paintPath(painter, projection, shownPath(app));
    for (const token of highlighted(app)) paintHighlight(painter, app, layout, token);
    if (isMap && !bare && zoom > 1.05 && app.staged().figures.includes("globe"))
      painter.draw(ring(projection, view, Math.asin(1 / zoom) / DEGREE), { stroke: ink, dash: [4, 3] });
    if (states === "clusters" && shows(app, "states")) paintCentres(painter, projection, centres);
    paintReach(painter, app, projection);
  };
  // Trimming to the disc takes as long as the marks do, and the probe alone keeps to it.
  if (projection.zoom > 1 || highlighted(app).length) painter.within(projection.disc, paintOnSphere);
  else paintOnSphere();
  painter.draw(projection.disc, { stroke: app.theme.muted, width: 1 });
  const prompts = promptTags(painter, app, projection);
  for (const { x, y } of prompts) paintPrompt(painter, x, y, PROMPT_RADIUS);
  for (const tag of prompts) paintTag(painter, tag);
  // The + reaches out from under the probe, if they meet.
  const arm = dot(toVector(view), toVector(probePlace(app))) > 0.995 ? 11 : 6;
  const centre = isMap && shows(app, "centre") && inset(projection, view, 7);
  if (centre) paintPlus(painter, ...centre, arm);
  if (shows(app, "probe")) paintProbe(painter, app, projection);
  if (projection.zoom > 1.05) paintScaleBar(painter, projection);
  paintHoverTag(painter, app, layout);
}

/** What a slice's real states cover, which labels must keep clear of. */
export function promptAreas(painter: Painter, app: App, projection: Projection) {
  const state = app.scene.offer.extent === "slice" && projection.locate([1, 0, 0]);
  const ring = state ? [around(...state, Math.max(projection.side / 20, 9))] : [];
  const tags = promptTags(painter, app, projection);
  return [
    ...ring,
    ...flipAreas(painter, app, projection),
    ...tags.flatMap((tag) => [tag, around(tag.x, tag.y, PROMPT_RADIUS + 4)]),
  ];
}

function ring(projection: Projection, centre: Place, degrees: number) {
  const [coordinates] = geoCircle().center(centre).radius(degrees).precision(4)().coordinates;
  return projection.path({ type: "LineString", coordinates });
}

function geodesic(projection: Projection, from: Vector, to: Vector) {
  return projection.path({ type: "LineString", coordinates: [toPlace(from), toPlace(to)] });
}

/** Where a place is drawn, moved in from the figure's edge if a mark of this radius would be cut there. */
function inset(projection: Projection, place: Place, radius: number): [number, number] | undefined {
  const spot = projection.locate(toVector(place));
  const inside = (value: number) => Math.min(Math.max(value, radius), projection.side - radius);
  return spot && [inside(spot[0]), inside(spot[1])];
}

function paintHighlight(painter: Painter, app: App, layout: Layout, token: number): void {
  const { projection, tokens, cells, dots } = layout;
  const [selected, hasDots] = [app.store.settings.token, showsDots(app)];
  const outline = cells.lines((region) => region === token);
  outlined(painter, outline, { stroke: ink, width: token === selected ? 2.2 : 1.6 }, halo);
  const naive = shownNaive(app);
  if (naive && hasDots && tokens.scale[token] && naive.norm[token]) {
    const drift = geodesic(projection, at(tokens.points, token), at(naive.points, token));
    outlined(painter, drift, { stroke: ON_FIELDS.naive, width: 1.4 }, halo);
  }
  for (const spot of [hasDots && dots.of(token), naive && dots.naiveOf(naive, token)])
    if (spot) outlined(painter, circle(spot.x, spot.y, spot.radius + 3.5), { stroke: ink, width: 1.4 }, halo);
}

/** The cone stands still in most drags, and d3 is slow to trace it. */
const cones = new WeakMap<Projection, { key: string; shape: Shape }>();

function coneRing(projection: Projection, centre: Place, degrees: number): Shape {
  const [key, known] = [`${centre} ${degrees}`, cones.get(projection)];
  const shape = known?.key === key ? known.shape : recorded(ring(projection, centre, degrees));
  cones.set(projection, { key, shape });
  return shape;
}

const coneAngle = (app: App): number => (shows(app, "cone") ? app.store.settings.eps : 0);

/** The probe's cone, and the way to its nearest border. */
function paintReach(painter: Painter, app: App, projection: Projection): void {
  const eps = coneAngle(app);
  if (eps) paintCone(painter, coneRing(projection, probePlace(app), eps));
  if (shows(app, "flip")) paintFlip(painter, app, projection);
}

function paintProbe(painter: Painter, app: App, projection: Projection): void {
  const [probe, eps] = [probePlace(app), coneAngle(app)];
  // The map's whole rim is one point, so a cone that holds it goes all the way round.
  if (
    projection.kind === "map" &&
    -dot(toVector(probe), projection.toward) >= Math.cos((eps || 0.1) * DEGREE)
  )
    paintCone(painter, circle(projection.centre, projection.centre, projection.radius - 1));
  // The dot leaves room for its ring, and for a short way to the border, to be seen.
  const [largest, cone] = [projection.side > 300 ? 7 : 5, eps * DEGREE * projection.unit];
  const room = cone > 4 ? cone - 4 : shows(app, "flip") ? 0.65 * largest : largest;
  const radius = clamp(room, 2.6, largest);
  const spot = inset(projection, probe, radius + 1);
  if (spot) paintProbeDot(painter, ...spot, radius);
}

/** A cluster centre's number stands beside it, to leave its states in sight: outwards, if there is room. */
export function numberBeside({ side, centre }: Projection, [x, y]: [number, number]): [number, number] {
  const [reach, out] = [0.07 * side + 7, Math.hypot(x - centre, y - centre)];
  const [dx, dy] = out < 1 ? [0, -1] : [(x - centre) / out, (y - centre) / out];
  const step = out + reach + 10 < centre ? reach : -reach;
  return [x + step * dx, y + step * dy];
}

function paintCentres(painter: Painter, projection: Projection, centres: Place[]): void {
  const radius = projection.side > 300 ? 8 : 6;
  for (const [index, centre] of centres.entries()) {
    const spot = projection.locate(toVector(centre));
    if (!spot) continue;
    const [[x, y], [across, down]] = [spot, numberBeside(projection, spot)];
    outlined(painter, line([x, y], [across, down]), { stroke: ink }, halo);
    outlined(painter, circle(x, y, 2), { stroke: ink }, halo);
    painter.draw(circle(across, down, radius), { fill: ink, stroke: halo, width: 1.2 });
    painter.text(String(index + 1), across, down + 0.5, {
      fill: halo,
      size: radius + 3,
      bold: true,
      align: "center",
    });
  }
}

/** Lines from a selected unreachable token to the tokens that hide it. */
function paintEnclosure(painter: Painter, app: App, { projection, tokens }: Layout): void {
  const inspection = app.scene.get("inspection");
  if (!inspection || !tokens.scale[inspection.id] || !showsDots(app) || !shows(app, "enclosure")) return;
  for (const { id } of inspection.enclosing)
    painter.draw(geodesic(projection, at(tokens.points, inspection.id), at(tokens.points, id)), ENCLOSURE);
}

/** Dark on a light ground of its own, because an export may be laid on any colour. */
function paintScaleBar(painter: Painter, globe: Projection): void {
  const most = (0.13 * globe.side) / globe.unit / DEGREE;
  const decade = 10 ** Math.floor(Math.log10(most));
  const span = decade * ([5, 2].find((step) => step * decade <= most) ?? 1);
  const [text, length, bottom] = [`${significant(span, 1)}°`, span * DEGREE * globe.unit, globe.side - 4];
  painter.draw(box(0, bottom - 19, Math.max(length, painter.measure(text, 11)) + 8, 23), {
    fill: halo,
    alpha: 0.9,
  });
  painter.draw(line([4, bottom - 4], [4, bottom], [4 + length, bottom], [4 + length, bottom - 4]), {
    stroke: ink,
  });
  painter.text(text, 4, bottom - 11, { fill: ink, size: 11 });
}

function paintHoverTag(painter: Painter, app: App, { projection, fields, dots }: Layout): void {
  const token = app.hovered;
  if (token < 0 || token >= fields.area.length) return;
  const index = fields.owners.indexOf(token);
  const dot = showsDots(app) && dots.of(token);
  const spot = dot ? [dot.x, dot.y] : index >= 0 && projection.locate(at(fields.anchor, index));
  const probe = projection.locate(toVector(probePlace(app)));
  if (spot)
    paintTag(
      painter,
      tagAt(painter, tokenTag(app, token), spot[0], spot[1], false, probe && [around(...probe, 12)]),
    );
}
