/** A chart with one column for each token, in which the reader can point at a token and select it. */

import { scaleLinear, scaleLog } from "d3-scale";
import { type App, highlighted, hover, labelOf } from "../../app";
import { box, type Painter } from "../../draw/painter";
import { type Axis, type Frame, linearAxis, logAxis, margin, paintAxis, type Scale } from "../axes";
import { type Figure, pointerIn } from "../figure";
import { paintTag, tagAt } from "../tags";

export interface Plot {
  frame: Frame;
  /** The tokens from left to right. */
  order: Int32Array;
  /** The token at place p, counted from 0, spans `rank(p + 1)` to `rank(p + 2)`. */
  rank: Scale & { invert: Scale };
  y: Scale;
  /** Whether the bottom axis names every token. */
  isNamed: boolean;
}

export interface Chart {
  inputs(): unknown[];
  /** Paints the chart, unless its parts have not come yet. */
  paint(painter: Painter): Plot | undefined;
  /** Marks a hovered or selected token within its column. */
  pickOut(painter: Painter, plot: Plot, token: number, left: number, width: number): void;
  /** The words beside a hovered token. */
  describe(token: number): string;
}

export function rankedChart(app: App, host: HTMLElement, chart: Chart): Figure {
  let plot: Plot | undefined;

  function tokenAt(event: MouseEvent): number {
    const [x] = pointerIn(host, event);
    if (!plot || x < plot.frame.left || x > plot.frame.right) return -1;
    return plot.order[Math.floor(plot.rank.invert(x)) - 1] ?? -1;
  }
  host.addEventListener("pointermove", (event) =>
    hover(app, event.pointerType === "touch" ? -1 : tokenAt(event)),
  );
  host.addEventListener("pointerleave", () => hover(app, -1));
  host.addEventListener("click", (event) => app.store.set({ token: tokenAt(event) }));

  function paintHighlights(painter: Painter): void {
    if (!plot) return;
    const { frame, order, rank } = plot;
    for (const token of highlighted(app)) {
      const place = order.indexOf(token);
      const [left, width] = [rank(place + 1), Math.max(rank(place + 2) - rank(place + 1), 1.5)];
      painter.draw(box(left, frame.top, width, frame.bottom - frame.top), {
        fill: app.theme.ink,
        alpha: 0.13,
      });
      chart.pickOut(painter, plot, token, left, width);
      if (token === app.hovered) paintWrapped(painter, chart.describe(token), left + width / 2, frame.top);
    }
  }

  return {
    host,
    exportSize: [560, 340],
    layers: [
      {
        inputs: chart.inputs,
        paint(painter) {
          plot = chart.paint(painter);
        },
      },
      {
        inputs: () => [...chart.inputs(), app.hovered, app.store.settings.token],
        paint: paintHighlights,
        isEmpty: () => !highlighted(app).length,
      },
    ],
  };
}

/** Paints a tag from `top` down. One that is wider than the chart takes a line for each of its phrases. */
function paintWrapped(painter: Painter, text: string, x: number, top: number): void {
  const lines = tagAt(painter, text, x, top).width > painter.width ? text.split(/ · |, /) : [text];
  const widest = lines
    .map((line) => tagAt(painter, line, x, top))
    .reduce((a, b) => (b.width > a.width ? b : a));
  for (const [place, line] of lines.entries())
    paintTag(painter, { ...widest, text: line, top: top + 2 + place * widest.height });
}

/** Paints the plot's ground and both axes, around all the room that the upright axis spans. */
export function paintRanks(
  painter: Painter,
  app: App,
  [bottom, top]: [number, number],
  up: Axis,
  { order, title, isLog = false }: { order: Int32Array; title: string; isLog?: boolean },
): Plot {
  const frame = { left: margin(painter, up), right: painter.width - 6, top, bottom };
  const [total, width] = [order.length, frame.right - frame.left];
  const domain: [number, number] = [1, total + 1];
  const range: [number, number] = [frame.left, frame.right];
  const rank = isLog ? scaleLog(domain, range).clamp(true) : scaleLinear(domain, range);
  const axis = isLog ? logAxis(domain, range, title) : linearAxis(domain, range, title);
  const inner = axis.ticks.filter((tick) => Number.isInteger(tick) && tick > 1 + total / 15 && tick <= total);
  // Where single letters have room under their columns, they take the place of the ranks.
  const isNamed = app.scene.offer.labels === "letters" && width > 8 * total;

  painter.draw(box(frame.left, top, width, bottom - top), { fill: app.theme.plot, alpha: 0.6 });
  paintAxis(painter, app.theme, frame, "left", up);
  paintAxis(painter, app.theme, frame, "bottom", {
    title,
    scale: (tick) => (rank(tick) + rank(tick + 1)) / 2,
    ticks: isNamed ? Array.from(order, (_, place) => place + 1) : isLog ? axis.ticks : [1, ...inner],
    format: isNamed ? (tick) => labelOf(app, order[tick - 1]) : axis.format,
  });
  return { frame, order, rank, y: up.scale, isNamed };
}
