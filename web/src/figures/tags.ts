/** Text in a box beside a point. */

import type { App } from "../app";
import { box, type Painter } from "../draw/painter";
import type { Projection } from "../draw/projection";
import { ON_FIELDS } from "../draw/theme";
import { clamp } from "../format";

export interface Tag {
  text: string;
  size: number;
  /** The point that it belongs to. */
  x: number;
  y: number;
  left: number;
  top: number;
  width: number;
  height: number;
}

/** A tag above or below a point, kept inside the figure. */
export function tagAt(painter: Painter, text: string, x: number, y: number, below = false): Tag {
  const size = painter.width > 300 ? 12 : 10;
  const [width, height] = [painter.measure(text, size) + 10, size + 8];
  const left = clamp(x - width / 2, 0, Math.max(painter.width - width, 0));
  const top = clamp(below || y < height + 10 ? y + 10 : y - height - 10, 0, painter.height - height);
  return { text, size, x, y, left, top, width, height };
}

export function paintTag(painter: Painter, { text, size, left, top, width, height }: Tag): void {
  const { ink, halo } = ON_FIELDS;
  painter.draw(box(left, top, width, height), { fill: ink, stroke: halo, width: 0.6, alpha: 0.92 });
  painter.text(text, left + 5, top + height / 2 + 0.5, { fill: halo, size });
}

/** A tag for each of a slice's real states that is in sight. */
export function promptTags(painter: Painter, { scene }: App, projection: Projection): Tag[] {
  const marks = (scene.get("source")?.marks ?? []).flatMap(({ prompt, point }, index) => {
    const spot = projection.locate(point);
    return spot ? [{ prompt, letter: "ABC"[index] ?? "", x: spot[0], y: spot[1] }] : [];
  });
  const roomy = projection.kind === "globe" && painter.width > 300;
  const middle = marks.reduce((total, { y }) => total + y, 0) / marks.length;
  return marks.map(({ prompt, letter, x, y }) => {
    const ending = prompt.length > 30 ? `…${[...prompt].slice(-28).join("")}` : prompt;
    return tagAt(painter, roomy ? `${letter}  ${ending}` : letter, x, y, y > middle);
  });
}
