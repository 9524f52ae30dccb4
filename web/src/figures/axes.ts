/** Axes and legends, painted with the chart so that exports are complete. */

import { type ScaleContinuousNumeric, scaleLinear, scaleLog } from "d3-scale";
import { line, type Painter, together } from "../draw/painter";
import type { Theme } from "../draw/theme";
import { count, significant } from "../format";

export type Scale = ScaleContinuousNumeric<number, number>;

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
  colour?: string;
}

const SIZE = 11;
const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";

export function tickNumber(value: number): string {
  if (value === 0 || (value >= 1e-3 && value < 1e6)) return count(significant(value, 6));
  const [digits, power] = value.toExponential(1).replace(".0", "").split("e");
  const raised = power
    .replace("+", "")
    .replace("-", "⁻")
    .replace(/\d/g, (digit) => SUPERSCRIPTS[Number(digit)]);
  return `${digits === "1" ? "" : `${digits}×`}10${raised}`;
}

export const tickPercent = (share: number): string => `${tickNumber(share * 100)}%`;

export function linearAxis(
  domain: [number, number],
  range: [number, number],
  title: string,
  format = tickNumber,
): Axis {
  const wanted = Math.max(2, Math.abs(range[1] - range[0]) / (range[1] > range[0] ? 70 : 40));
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
  const tick = { fill: theme.muted, size: SIZE };
  const title = { fill: axis.colour ?? theme.ink, size: SIZE, align: "center" } as const;
  if (side === "bottom") {
    painter.draw(line([left, bottom], [right, bottom]), { stroke: theme.muted });
    for (const value of axis.ticks) {
      const [x, text] = [axis.scale(value), axis.format(value)];
      painter.text(text, Math.min(x, painter.width - painter.measure(text, SIZE) / 2), bottom + 13, {
        ...tick,
        align: "center",
      });
    }
    painter.text(axis.title, (left + right) / 2, bottom + 28, title);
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
  painter.text(axis.title, side === "left" ? 7 : painter.width - 7, (top + bottom) / 2, {
    ...title,
    upright: true,
  });
}

/** The room that an upright axis needs beside the plot. */
export function margin(painter: Painter, axis: Axis): number {
  return 22 + Math.max(0, ...axis.ticks.map((value) => painter.measure(axis.format(value), SIZE)));
}

/** Paints a left and a bottom axis around all the room below `top`, and returns their scales. */
export function paintFrame(
  painter: Painter,
  theme: Theme,
  top: number,
  across: (range: [number, number]) => Axis,
  up: (range: [number, number]) => Axis,
): { frame: Frame; x: Scale; y: Scale } {
  const bottom = painter.height - 36;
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
  /** Paints the symbol, which has 16 pixels of width, about a point. */
  symbol(x: number, y: number): void;
}

/** Paints keys in rows from the top, and returns the height that they took. */
export function paintLegend(painter: Painter, theme: Theme, keys: Key[]): number {
  let [x, y] = [0, 8];
  for (const { text, bold, symbol } of keys) {
    const width = 20 + painter.measure(text, SIZE) * 1.06;
    if (x && x + width > painter.width) [x, y] = [0, y + 15];
    symbol(x + 8, y);
    painter.text(text, x + 20, y, { fill: theme.ink, size: SIZE, bold });
    x += width + 8;
  }
  return y + 16;
}
