/** Text in a box beside a point. */

import { type App, labelOf, shows } from "../app";
import { box, type Painter } from "../draw/painter";
import type { Projection } from "../draw/projection";
import { ON_FIELDS } from "../draw/theme";
import { clamp, percent, shortened } from "../format";

export interface Area {
  left: number;
  top: number;
  width: number;
  height: number;
}

export interface Tag extends Area {
  text: string;
  size: number;
  /** The point that it belongs to. */
  x: number;
  y: number;
}

export const around = (x: number, y: number, reach: number): Area => ({
  left: x - reach,
  top: y - reach,
  width: 2 * reach,
  height: 2 * reach,
});

const overlap = (a: Area, b: Area): boolean =>
  a.left < b.left + b.width &&
  b.left < a.left + a.width &&
  a.top < b.top + b.height &&
  b.top < a.top + a.height;

/** A tag above or below a point, inside the figure and, if it can be, clear of some areas. */
export function tagAt(
  painter: Painter,
  text: string,
  x: number,
  y: number,
  below = false,
  avoid: Area[] = [],
): Tag {
  const size = painter.width > 300 ? 12 : 10;
  const [width, height] = [painter.measure(text, size) + 10, size + 8];
  const left = clamp(x - width / 2, 0, Math.max(painter.width - width, 0));
  const tags = [10, 24, 38, 52]
    .flatMap((gap) => (below ? [y + gap, y - gap - height] : [y - gap - height, y + gap]))
    .filter((top) => top >= 0 && top + height <= painter.height)
    .map((top) => ({ text, size, x, y, left, top, width, height }));
  const clear = tags.find((tag) => !avoid.some((area) => overlap(tag, area)));
  return clear ?? tags[0] ?? { text, size, x, y, left, top: 0, width, height };
}

export function paintTag(painter: Painter, { text, size, left, top, width, height }: Tag): void {
  const { ink, halo } = ON_FIELDS;
  painter.draw(box(left, top, width, height), { fill: ink, stroke: halo, width: 0.6, alpha: 0.92 });
  painter.text(text, left + 5, top + height / 2 + 0.5, { fill: halo, size });
}

/** A token's name and area, in the same words on every figure. */
export function tokenTag(app: App, token: number): string {
  const [tokens, fields] = [app.scene.get("tokens"), app.scene.get("fields")];
  const name = shortened(labelOf(app, token), 20);
  if (!tokens || !fields) return name;
  const [before, after] = [tokens.area[token], fields.area[token]];
  const slice = app.scene.offer.extent === "slice";
  if (!fields.pruned.includes(1))
    return `${name} · ${before ? percent(before) + (slice ? " of this slice" : "") : slice ? "no field on this slice" : "no field"}`;
  const now = fields.pruned[token] ? "now pruned" : `${percent(after)} after`;
  return `${name} · ${percent(before)}${slice ? " of this slice" : ""} before pruning, ${now}`;
}

/** A tag for each of a slice's real states that is in sight. */
export function promptTags(painter: Painter, app: App, projection: Projection): Tag[] {
  const prompts = shows(app, "prompt") ? app.scene.get("source")?.marks : [];
  const marks = (prompts ?? []).flatMap(({ prompt, point }, index) => {
    const spot = projection.locate(point);
    return spot ? [{ prompt, letter: "ABC"[index] ?? "", x: spot[0], y: spot[1] }] : [];
  });
  const roomy = projection.kind === "globe" && painter.width > 300;
  const middle = marks.reduce((total, { y }) => total + y, 0) / marks.length;
  const taken: Area[] = marks.map(({ x, y }) => around(x, y, 8));
  return marks.map(({ prompt, letter, x, y }) => {
    const ending = prompt.length > 30 ? `…${[...prompt].slice(-28).join("")}` : prompt;
    const tag = tagAt(painter, roomy ? `${letter}  ${ending}` : letter, x, y, y > middle, taken);
    taken.push(tag);
    return tag;
  });
}
