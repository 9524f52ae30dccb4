/** A dot for each token at its direction, larger for a longer row. */

import type { MarkName, Parts, Vector } from "../../declarations";
import { circle, line, type Painter, type Shape, saltire, together } from "../../draw/painter";
import type { Projection } from "../../draw/projection";
import { deepened, ON_FIELDS } from "../../draw/theme";
import { dot, scaled, sum, unit } from "../../draw/vectors";
import { clamp } from "../../format";
import { at } from "../../scene/parts";
import { remembered } from "../figure";
import { ownerAt } from "../owner";
import { CROSS, paintDot, paintHollow, paintNaive, paintSurfaced, TETHER } from "../symbols";

/** In a larger vocabulary, only tokens with a cell get a dot. */
export const MOST_DOTS = 5000;
/** Among more fields than this, the lines from stray dots would be a thicket. */
const MOST_TETHERS = 120;
/** The largest dot's radius over a typical one's, if the scales differ enough. */
const CONTRAST = 1.7;

/** In pixels across. */
export const SMALL_VIEW = 240;

export interface Dot {
  token: number;
  x: number;
  y: number;
  radius: number;
}

export const hasSurfaced = (tokens: Parts["tokens"], fields: Parts["fields"], token: number): boolean =>
  fields.area[token] > 0 && !tokens.area[token];

/** For each token whose dot lies outside its field, a point a little way inside. */
export const tethersOf = remembered((tokens: Parts["tokens"], fields: Parts["fields"]) => {
  const ends = new Map<number, Vector>();
  if (fields.owners.length > MOST_TETHERS) return ends;
  for (const [index, token] of fields.owners.entries()) {
    if (!tokens.scale[token]) continue;
    const [from, to] = [unit(at(tokens.points, token)), at(fields.anchor, index)];
    if (ownerAt(tokens, fields, from) === token || dot(from, to) < 0) continue;
    const along = (share: number) => unit(sum(scaled(from, 1 - share), scaled(to, share)));
    let inside = 1;
    for (let step = 0.5; step > 0.01; step /= 2)
      if (ownerAt(tokens, fields, along(inside - step)) === token) inside -= step;
    ends.set(token, along(inside + 0.4 * (1 - inside)));
  }
  return ends;
});

export class Dots {
  readonly list: Dot[] = [];
  readonly #drawn: Int32Array | Float64Array;
  /** A typical dot's radius, the scale that it stands for, and the power of the scale that radii follow. */
  readonly #radius: number;
  readonly #scale: number;
  readonly #power: number;

  constructor(
    readonly projection: Projection,
    readonly tokens: Parts["tokens"],
    readonly fields: Parts["fields"],
  ) {
    const { scale } = tokens;
    this.#drawn = scale.length > MOST_DOTS ? fields.owners : scale.map((_, token) => token);
    let [total, longest] = [0, 0];
    for (const token of this.#drawn) {
      total += scale[token];
      if (scale[token] > longest) longest = scale[token];
    }
    const count = this.#drawn.length;
    // A small view gives its dots more than their share of the room, so that their sizes can be told apart.
    const room = Math.sqrt(projection.side * 400 * projection.zoom) / (projection.kind === "map" ? 1.3 : 1);
    this.#radius = clamp(room / Math.sqrt(count + 30) / 11, 0.7, 4.5);
    this.#scale = total / count;
    this.#power = clamp(Math.log(CONTRAST) / Math.log(Math.max(longest / this.#scale, 1.01)), 0.1, 3);
    for (const token of this.#drawn) {
      const dot = this.of(token);
      if (dot) this.list.push(dot);
    }
  }

  /** A token at the mean has no direction, and so no dot. */
  of(token: number): Dot | undefined {
    const { points, scale } = this.tokens;
    return this.#placed(token, points, scale[token], (scale[token] / this.#scale) ** this.#power);
  }

  naiveOf({ points, norm }: Parts["naive"], token: number): Dot | undefined {
    return this.#placed(token, points, norm[token], 0.8 * (norm[token] / (this.#scale || 1)) ** 0.3);
  }

  /** The dot nearest a pixel, of those that come within `margin` of it. */
  near(x: number, y: number, margin: number): Dot | undefined {
    let [found, least]: [Dot | undefined, number] = [undefined, margin];
    for (const dot of this.list) {
      const gap = Math.hypot(dot.x - x, dot.y - y) - dot.radius;
      if (gap < least) [found, least] = [dot, gap];
    }
    return found;
  }

  paint(painter: Painter, palette: string[], marks: MarkName[]): void {
    const inks = palette.map(deepened);
    const { tokens, fields } = this;
    const { pruned, area, colour } = fields;
    // A small map has room for the fields' own dots, and little else.
    const isTight = this.projection.kind === "map" && this.projection.side < SMALL_VIEW;
    if (!isTight && marks.includes("tether")) this.#paintTethers(painter, inks);
    const [crosses, surfaced]: [Shape[], Dot[]] = [[], []];
    for (const dot of this.list) {
      const { token, x, y, radius } = dot;
      const ink = inks[colour[token]];
      if (!area[token] && !marks.includes(pruned[token] ? "pruned" : "unreachable")) continue;
      if (pruned[token]) crosses.push(saltire(x, y, 0.75 * radius));
      else if (marks.includes("surfaced") && hasSurfaced(tokens, fields, token)) surfaced.push(dot);
      else if (radius * painter.density < 1.6)
        painter.speck(x, y, radius, area[token] ? ink : ON_FIELDS.halo, area[token] ? 1 : 0.75);
      else if (area[token]) paintDot(painter, x, y, radius, ink);
      else paintHollow(painter, x, y, radius);
    }
    painter.draw(together(crosses), { stroke: CROSS, width: isTight || this.list.length > 400 ? 0.6 : 1.2 });
    for (const { x, y } of surfaced) paintSurfaced(painter, x, y, 2 * this.#radius + 1.5);
  }

  paintNaive(painter: Painter, naive: Parts["naive"]): void {
    for (const token of this.#drawn) {
      const dot = this.naiveOf(naive, token);
      if (!dot) continue;
      if (dot.radius * painter.density < 1.6) painter.speck(dot.x, dot.y, dot.radius, ON_FIELDS.naive);
      else paintNaive(painter, dot.x, dot.y, dot.radius);
    }
  }

  #paintTethers(painter: Painter, inks: string[]): void {
    const { projection, tokens, fields } = this;
    const ends = tethersOf(tokens, fields);
    for (const { token, x, y } of ends.size ? this.list : []) {
      const end = ends.get(token);
      const spot = end && projection.locate(end);
      // Near the map's rim, neighbours can lie far apart.
      if (!spot || Math.hypot(spot[0] - x, spot[1] - y) > projection.side / 5) continue;
      const stroke = inks[fields.colour[token]];
      painter.draw(together([line([x, y], spot), circle(...spot, 0.6)]), { stroke, ...TETHER });
    }
  }

  #placed(token: number, points: Float64Array, length: number, size: number): Dot | undefined {
    const { projection } = this;
    const k = 3 * token;
    if (!length || !projection.project(points[k] / length, points[k + 1] / length, points[k + 2] / length))
      return;
    const radius = Math.max(this.#radius * clamp(size, 0.45, CONTRAST), 0.6);
    return { token, x: projection.x, y: projection.y, radius };
  }
}
