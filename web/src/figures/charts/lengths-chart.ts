/**
 * Each token's scale, and its naive norm once the gauge matters. The axis has room for any shift that the
 * slider reaches, so that the scales stand still while the naive norms move.
 */

import { type App, labelOf } from "../../app";
import type { Parts } from "../../declarations";
import { circle, diamond, type Painter, type Shape } from "../../draw/painter";
import { clamp, decimal, shortened } from "../../format";
import { baseline, type Key, linearAxis, paintLegend } from "../axes";
import { type Figure, remembered } from "../figure";
import { shownNaive } from "../sphere/layout";
import { type Plot, paintRanks, rankedChart } from "./ranked-chart";

/** The slider reaches this shift. A larger one, typed in its box, lengthens the axis. */
const SLIDER_SHIFT = 4;
/** A larger vocabulary is drawn at so many evenly spaced ranks. */
const MOST_DOTS = 1000;

const byScale = remembered((scale: Float64Array) =>
  Int32Array.from(scale.keys()).sort((a, b) => scale[b] - scale[a] || a - b),
);

export function lengthsChart(app: App, host: HTMLElement): Figure {
  const { scene } = app;
  const lengths = (token: number): [string, number][] => {
    const [tokens, naive] = [scene.get("tokens"), shownNaive(app)];
    const both = { scale: tokens?.scale[token], "naive norm": naive?.norm[token] };
    return Object.entries(both).filter((entry): entry is [string, number] => entry[1] !== undefined);
  };
  return rankedChart(app, host, {
    inputs: () => [scene.get("source"), scene.get("tokens"), shownNaive(app)],
    paint(painter) {
      const tokens = scene.get("tokens");
      return tokens && paint(painter, app, tokens, shownNaive(app));
    },
    pickOut(painter, { y }, token, left, width) {
      for (const [, length] of lengths(token))
        painter.draw(circle(left + width / 2, y(length), 5), { stroke: app.theme.ink, width: 1.5 });
    },
    describe: (token) =>
      [
        shortened(labelOf(app, token), 20),
        ...lengths(token).map(([name, length]) => `${name} ${decimal(length)}`),
      ].join(" · "),
  });
}

function paint(painter: Painter, app: App, tokens: Parts["tokens"], naive: Parts["naive"] | undefined): Plot {
  const { theme, scene } = app;
  const series = [
    { text: "scale", values: tokens.scale, mark: circle, fill: theme.scale },
    ...(naive ? [{ text: "naive norm", values: naive.norm, mark: naiveMark, fill: theme.naive }] : []),
  ];
  const keys = series.map(
    ({ text, mark, fill }): Key => ({
      text,
      width: 8,
      symbol: (x, y) => painter.draw(mark(x, y, 3), { fill }),
    }),
  );
  const range: [number, number] = [baseline(painter), paintLegend(painter, theme, keys, { left: 4 })];
  const order = byScale(tokens.scale);
  // A naive row is the token's point, plus the mean row, plus the shift. No norm can exceed their sum.
  const reach =
    tokens.scale[order[0]] + Math.hypot(...tokens.mean) + Math.max(scene.shown.shift, SLIDER_SHIFT);
  const plot = paintRanks(painter, app, range, linearAxis([0, reach], range, "length"), {
    order,
    title: "tokens, by scale",
  });

  const { frame, rank, y } = plot;
  const radius = clamp((frame.right - frame.left) / order.length / 2, 1.6, 3.5);
  const stride = Math.ceil(order.length / MOST_DOTS);
  for (const { values, mark, fill } of series.toReversed()) {
    for (let place = 0; place < order.length; place += stride)
      painter.draw(mark(rank(place + 1.5), y(values[order[place]]), radius), { fill });
  }
  return plot;
}

/** A diamond looks as large as a circle if it reaches a little further. */
const naiveMark = (x: number, y: number, radius: number): Shape => diamond(x, y, 1.3 * radius);
