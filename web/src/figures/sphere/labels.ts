/** Token labels, in the cells that have room for them. */

import type { Offer, Parts } from "../../declarations";
import type { Painter } from "../../draw/painter";
import type { Projection } from "../../draw/projection";
import { ON_FIELDS } from "../../draw/theme";
import { clamp, shortened } from "../../format";
import { at } from "../../scene/parts";
import { ownerAt } from "../owner";
import type { Area } from "../tags";
import type { Dot } from "./dots";
import type { Layout } from "./layout";

/** How far a label may move up or down to clear the dots and tags. */
const OFFSETS = [0, 5, -5, 10, -10, 15, -15, 22, -22, 30, -30, 42, -42];

interface Spot {
  token: number;
  x: number;
  y: number;
  /** Half the width and half the height that are free. */
  across: number;
  down: number;
}

/** Each cell's anchor, where Python found the most room. */
function anchored(projection: Projection, fields: Parts["fields"]): Spot[] {
  const spots: Spot[] = [];
  for (let index = 0; index < fields.owners.length; index++) {
    const room = Math.min(fields.room[index], 1);
    if (room * projection.unit < (projection.kind === "globe" ? 9 : 3)) continue;
    const anchor = at(fields.anchor, index);
    if (!projection.project(...anchor)) continue;
    const { x, y, centre } = projection;
    const [radial, around] = projection.stretchAt(anchor);
    const angle = Math.atan2(y - centre, x - centre);
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    spots.push({
      token: fields.owners[index],
      x,
      y,
      across: room / Math.hypot(cos / radial, sin / around),
      down: room / Math.hypot(sin / radial, cos / around),
    });
  }
  return spots;
}

/** Zoomed in, most anchors are out of sight, so look for the middle of each cell's visible part. */
function surveyed(
  projection: Projection,
  tokens: Parts["tokens"],
  fields: Parts["fields"],
  steps: number,
): Spot[] {
  const step = projection.side / steps;
  const samples: { x: number; y: number; token: number }[] = [];
  for (let y = step / 2; y < projection.side; y += step) {
    for (let x = step / 2; x < projection.side; x += step) {
      samples.push({
        x,
        y,
        token: projection.contains(x, y) ? ownerAt(tokens, fields, projection.invert(x, y)) : -1,
      });
    }
  }
  const best = new Map<number, Spot>();
  for (const { x, y, token } of samples) {
    if (token < 0) continue;
    let room = (projection.radius - Math.hypot(x - projection.centre, y - projection.centre) + step / 2) ** 2;
    for (const other of samples)
      if (other.token !== token) room = Math.min(room, (other.x - x) ** 2 + (other.y - y) ** 2);
    const free = Math.sqrt(room) - step / 2;
    if (free > (best.get(token)?.down ?? step / 2 + 0.1))
      best.set(token, { token, x, y, across: free, down: free });
  }
  return [...best.values()];
}

/** A keystroke moves the names aside, and leaves the fields as they are. */
const surveys = new WeakMap<Layout, Spot[]>();

interface Surroundings {
  style: Offer["labels"];
  hasHalo: boolean;
  /** A name keeps clear of the dots if it can, and of the tags always. */
  dots: Dot[];
  tags: Area[];
}

export function paintLabels(
  painter: Painter,
  layout: Layout,
  labels: string[],
  { style, hasHalo, dots, tags }: Surroundings,
): void {
  const { projection, tokens, fields } = layout;
  const placed = new Set<number>();
  const largest = clamp(projection.side / 30, 11, 17) * (style === "small" ? 1 : 1.6);

  function place({ token, x, y, across, down }: Spot, most = largest): void {
    if (down < 5 || placed.has(token)) return;
    const text = shortened(labels[token], 16);
    const fitting = Math.min(down * 0.9, (2.1 * across) / painter.measure(text, 1));
    const size = Math.floor(clamp(fitting, 0, most));
    if (size < 9) return;
    const half = painter.measure(text, size) / 2;
    const { centre, radius } = projection;
    const inside = (dy: number) =>
      Math.hypot(Math.abs(x - centre) + half, Math.abs(y + dy - centre) + size / 2) < radius;
    const clear = (dy: number) =>
      dots.length > 400 ||
      dots.every(
        (dot) => Math.abs(dot.x - x) > half + dot.radius || Math.abs(dot.y - y - dy) > size / 2 + dot.radius,
      );
    const covered = (dy: number) =>
      tags.some(
        ({ left, top, width, height }) =>
          Math.abs(left + width / 2 - x) < width / 2 + half &&
          Math.abs(top + height / 2 - y - dy) < (height + size) / 2,
      );
    const offsets = OFFSETS.filter((dy) => Math.abs(dy) + size / 3 < down && inside(dy) && !covered(dy));
    if (!offsets.length) {
      // A large label is made smaller before it is left out.
      if (style !== "small") place({ token, x, y, across, down }, size - 2);
      return;
    }
    placed.add(token);
    painter.text(text, x, y + (offsets.find(clear) ?? offsets[0]), {
      fill: ON_FIELDS.ink,
      size,
      align: "center",
      halo: hasHalo ? "#ffffffd0" : undefined,
    });
  }

  for (const spot of anchored(projection, fields)) place(spot);
  // A few letters have fields so large that their anchors can be behind the globe.
  const areLetters = style === "letters";
  if (projection.zoom <= 1.1 && !(areLetters && projection.kind === "globe")) return;
  const steps = areLetters || fields.owners.length > 500 ? 16 : 30;
  if (!surveys.has(layout)) surveys.set(layout, surveyed(projection, tokens, fields, steps));
  for (const spot of surveys.get(layout) ?? []) place(spot);
}
