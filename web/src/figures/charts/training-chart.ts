/** The narrow head's loss and the drift of its mean row, over the snapshots of training. */

import type { App } from "../../app";
import { circle, line, type Painter } from "../../draw/painter";
import { count } from "../../format";
import { baseline, linearAxis, margin, paintAxis, paintLegend, tickPercent } from "../axes";
import type { Figure } from "../figure";

export function trainingChart(app: App, host: HTMLElement): Figure {
  const inputs = () => [app.store.settings.snapshot];
  return { host, exportSize: [560, 300], layers: [{ inputs, paint: (painter) => paint(painter, app) }] };
}

function paint(painter: Painter, { config, store, theme }: App): void {
  const { snapshots } = config.letters;
  const series = [
    { text: "held-out loss", stroke: theme.ink, values: snapshots.map(({ bits }) => bits) },
    {
      text: "mean row’s drift",
      stroke: theme.naive,
      values: snapshots.map(({ drift }) => drift),
    },
  ];
  const keys = series.map(({ text, stroke }) => ({
    text,
    symbol: (x: number, y: number) => painter.draw(line([x - 8, y], [x + 8, y]), { stroke, width: 2 }),
  }));
  const range: [number, number] = [baseline(painter), paintLegend(painter, theme, keys)];
  const axes = [
    linearAxis([0, Math.max(...series[0].values)], range, "bits a letter"),
    linearAxis([0, Math.max(...series[1].values)], range, "drift", tickPercent),
  ];
  const [left, right] = [margin(painter, axes[0]), painter.width - margin(painter, axes[1])];
  const frame = { left, right, top: range[1], bottom: range[0] };
  const last = snapshots.length - 1;
  const x = (number: number) => left + ((right - left) * number) / last;
  paintAxis(painter, theme, frame, "left", axes[0]);
  paintAxis(painter, theme, frame, "right", axes[1]);
  paintAxis(painter, theme, frame, "bottom", {
    scale: x,
    ticks: [0, 1, 2, 3, 4].map((quarter) => Math.round((quarter * last) / 4)),
    format: (number) => count(snapshots[number].step),
    title: "steps of training (log scale)",
  });
  const now = store.settings.snapshot < 0 ? last : Math.min(store.settings.snapshot, last);
  painter.draw(line([x(now), frame.top], [x(now), frame.bottom]), { stroke: theme.muted });
  for (const [index, { stroke, values }] of series.entries()) {
    const points = values.map((value, number): [number, number] => [x(number), axes[index].scale(value)]);
    painter.draw(line(...points), { stroke, width: 2 });
    painter.draw(circle(...points[now], 4), { fill: stroke });
  }
}
