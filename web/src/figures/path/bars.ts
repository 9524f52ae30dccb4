/** A bar for each step of a path: what it adds to the winner's lead over the chosen rival. */

import { scaleLinear } from "d3-scale";
import { box, line, type Painter } from "../../draw/painter";
import type { Theme } from "../../draw/theme";
import { clamp } from "../../format";
import { type Frame, type Key, paintLegend, tickNumber } from "../axes";
import { colourOf, type FacedPath, PART_NAMES } from "./steps";

export interface Bars {
  /** The step whose column holds a point, or −1. */
  stepAt(x: number, y: number): number;
  light(painter: Painter, step: number): void;
}

/** Paints the bars, with their key and their axes, within `room`. */
export function paintBars(painter: Painter, theme: Theme, path: FacedPath, room: Frame): Bars {
  const { steps } = path;
  const parts = [...new Set(steps.map(({ part }) => part))];
  const hasBias = parts.includes("bias");
  const keys = parts
    .filter((part) => part !== "bias")
    .map(
      (part): Key => ({
        text: part === "embedding" && hasBias ? "embedding, bias" : PART_NAMES[part],
        width: 8,
        symbol: (x, y) => painter.draw(box(x - 4, y - 4, 8, 8), { fill: colourOf({ part }, theme) }),
      }),
    );
  const left = room.left + 38;
  const top = paintLegend(painter, theme, keys, { left, top: room.top, leading: 12 }) - 3;
  const frame = { left, right: room.right, top, bottom: room.bottom - 14 };

  const pushes = steps.map(({ push }) => push[0]);
  const [least, most] = [Math.min(0, ...pushes), Math.max(0, ...pushes)];
  const spare = 0.06 * (most - least) || 1;
  const y = scaleLinear([least - spare, most + spare], [frame.bottom, frame.top]);
  const [width, height] = [(frame.right - left) / steps.length, frame.bottom - top];
  const tick = { fill: theme.muted, size: 10 };

  painter.draw(box(left, top, frame.right - left, height), { fill: theme.plot, alpha: 0.6 });
  for (const value of y.ticks(clamp(height / 40, 2, 6))) {
    painter.draw(line([left, y(value)], [frame.right, y(value)]), {
      stroke: value ? theme.rule : theme.muted,
      width: 0.7,
    });
    painter.text(tickNumber(value), left - 4, y(value), { ...tick, align: "right" });
  }
  painter.text("push", room.left + 7, top + height / 2, {
    fill: theme.ink,
    size: 11,
    align: "center",
    upright: true,
  });
  const last = Math.max(...steps.map(({ layer }) => layer ?? 0));
  for (const layer of scaleLinear([0, last], [0, 1]).ticks(clamp((frame.right - left) / 34, 2, 12))) {
    const [from, to] = [
      steps.findIndex((step) => step.layer === layer),
      steps.findLastIndex((step) => step.layer === layer),
    ];
    if (from >= 0)
      painter.text(String(layer), left + ((from + to + 1) / 2) * width, frame.bottom + 8, {
        ...tick,
        align: "center",
      });
  }
  painter.text("layer", left - 6, frame.bottom + 8, { fill: theme.ink, size: 11, align: "right" });

  const bar = (index: number, wide: number) =>
    box(left + (index + 0.5) * width - wide / 2, y(0), wide, y(pushes[index]) - y(0));
  for (const [index, step] of steps.entries())
    painter.draw(bar(index, width > 4 ? 0.8 * width : width), {
      fill: colourOf(step, theme),
      title: path.titles[index],
    });

  return {
    stepAt: (x, at) =>
      x >= left && x < frame.right && at >= top && at <= room.bottom ? Math.floor((x - left) / width) : -1,
    light(on, step) {
      const wide = Math.max(width, 5);
      on.draw(box(left + (step + 0.5) * width - wide / 2, top, wide, height), {
        fill: theme.ink,
        alpha: 0.16,
      });
      on.draw(bar(step, 0.8 * wide), { fill: colourOf(steps[step], theme), stroke: theme.ink, width: 1.2 });
    },
  };
}
