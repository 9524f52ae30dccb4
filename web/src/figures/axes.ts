/** Axes and legends, painted with the chart so that exports are complete. */

import { scaleLinear, scaleLog } from "d3-scale";
import { line, type Painter, together } from "../draw/painter";
import type { Theme } from "../draw/theme";
import { clamp, count, scientific, significant } from "../format";

export type Scale = (value: number) => number;

export interface Frame {
  left: number;
  right: number;
  top: number;
  bottom: number;
}

export interface Axis {
  scale: Scale;
  ticks: number[];
  format(value: number): string;
  title: string;
}

/** In so little room, an upright axis goes without its title, and the legend says what is drawn. */
export const isCramped = (painter: Painter): boolean => painter.width < 300;
export const textSize = (painter: Painter): number => (isCramped(painter) ? 10 : 11);
/** Where a plot ends, above its bottom axis. */
export const baseline = (painter: Painter): number => painter.height - (isCramped(painter) ? 26 : 34);

export function tickNumber(value: number): string {
  if (value < 0) return `−${tickNumber(-value)}`;
  if (value === 0 || (value >= 1e-3 && value < 1e6)) return count(significant(value, 6));
  return scientific(value, 2).replace(".0×", "×").replace(/^1×/, "");
}

export const tickPercent = (share: number): string => `${tickNumber(share * 100)}%`;

export function linearAxis(
  domain: [number, number],
  range: [number, number],
  title: string,
  format = tickNumber,
): Axis {
  const wanted = clamp(Math.abs(range[1] - range[0]) / (range[1] > range[0] ? 70 : 36), 2, 6);
  const scale = scaleLinear(domain, range).nice(wanted);
  return { scale, ticks: scale.ticks(wanted), format, title };
}

/** Ticks at powers of ten, thinned to fit, with 2 and 5 between them where the range is short. */
export function logAxis(
  domain: [number, number],
  range: [number, number],
  title: string,
  format = tickNumber,
): Axis {
  const [low, high] = [Math.log10(Math.min(...domain)), Math.log10(Math.max(...domain))];
  const perDecade = Math.abs(range[1] - range[0]) / (high - low) / (range[1] > range[0] ? 44 : 22);
  const ticks = [];
  for (let power = Math.floor(high); power >= Math.floor(low); power -= Math.ceil(1 / perDecade) || 1) {
    ticks.push(...(perDecade > 3 ? [1, 2, 5] : [1]).map((step) => Number(`${step}e${power}`)));
  }
  const inside = ticks.filter((tick) => Math.log10(tick) > low - 1e-9 && Math.log10(tick) < high + 1e-9);
  return { scale: scaleLog(domain, range).clamp(true), ticks: inside, format, title };
}

export function paintAxis(
  painter: Painter,
  theme: Theme,
  frame: Frame,
  side: "left" | "right" | "bottom",
  axis: Axis,
): void {
  const { left, right, top, bottom } = frame;
  const size = textSize(painter);
  const tick = { fill: theme.muted, size };
  const title = { fill: theme.ink, size, align: "center" } as const;
  if (side === "bottom") {
    painter.draw(line([left, bottom], [right, bottom]), { stroke: theme.muted });
    for (const value of axis.ticks) {
      const [x, text] = [axis.scale(value), axis.format(value)];
      painter.text(text, Math.min(x, painter.width - painter.measure(text, size) / 2), bottom + size - 1, {
        ...tick,
        align: "center",
      });
    }
    painter.text(axis.title, (left + right) / 2, painter.height - 6, title);
    return;
  }
  const heights = axis.ticks.map((value) => axis.scale(value));
  if (side === "left")
    painter.draw(together(heights.map((y) => line([left, y], [right, y]))), {
      stroke: theme.rule,
      width: 0.7,
    });
  for (const [index, y] of heights.entries()) {
    const text = axis.format(axis.ticks[index]);
    painter.text(text, side === "left" ? left - 5 : right + 5, y, {
      ...tick,
      align: side === "left" ? "right" : "left",
    });
  }
  if (!isCramped(painter))
    painter.text(axis.title, side === "left" ? 7 : painter.width - 7, (top + bottom) / 2, {
      ...title,
      upright: true,
    });
}

/** The room that an upright axis needs beside the plot. */
export function margin(painter: Painter, axis: Axis): number {
  const widths = axis.ticks.map((value) => painter.measure(axis.format(value), textSize(painter)));
  return (isCramped(painter) ? 6 : 22) + Math.max(0, ...widths);
}

/** Paints a left and a bottom axis around all the room below `top`, and returns their scales. */
export function paintFrame(
  painter: Painter,
  theme: Theme,
  top: number,
  across: (range: [number, number]) => Axis,
  up: (range: [number, number]) => Axis,
): { frame: Frame; x: Scale; y: Scale } {
  const bottom = baseline(painter);
  const y = up([bottom, top]);
  const frame = { left: margin(painter, y), right: painter.width - 6, top, bottom };
  const x = across([frame.left, frame.right]);
  paintAxis(painter, theme, frame, "left", y);
  paintAxis(painter, theme, frame, "bottom", x);
  return { frame, x: x.scale, y: y.scale };
}

export interface Key {
  text: string;
  bold?: boolean;
  /** Of the symbol, if that is not 16 pixels. */
  width?: number;
  /** Paints the symbol about a point. */
  symbol(x: number, y: number): void;
}

/** Paints keys in rows, and returns where the room below them begins. */
export function paintLegend(
  painter: Painter,
  theme: Theme,
  keys: Key[],
  { left = 0, top = 0, leading = isCramped(painter) ? 12 : 15 } = {},
): number {
  const size = textSize(painter);
  let [x, y] = [left, top + leading / 2];
  for (const { text, bold, symbol, width = 16 } of keys) {
    const whole = width + 4 + painter.measure(text, size) * (bold ? 1.08 : 1);
    if (x > left && x + whole > painter.width) [x, y] = [left, y + leading];
    symbol(x + width / 2, y);
    painter.text(text, x + width + 4, y, { fill: theme.ink, size, bold });
    x += whole + size - 2;
  }
  return y + leading;
}
