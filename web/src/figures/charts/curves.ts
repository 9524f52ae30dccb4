/** One curve for each pruning criterion. A criterion has the same colour and dashes in every chart. */

import type { App } from "../../app";
import type { Config, Criterion } from "../../declarations";
import { line, type Painter } from "../../draw/painter";
import { DASHES, type Theme } from "../../draw/theme";
import { type Axis, paintFrame, paintLegend } from "../axes";

/** Only a real model's analysis has a text to count tokens in, so only its chart has `frequency`. */
export type Series = Criterion | "frequency";

const ALL_DASHES: Record<Series, number[] | undefined> = { ...DASHES, frequency: [10, 3] };

export const legend = (config: Config, name: Series): string =>
  name === "frequency" ? "token frequency" : config.legends[name];

const colour = (theme: Theme, name: Series): string =>
  name === "frequency"
    ? getComputedStyle(document.body).getPropertyValue("--by-frequency").trim()
    : theme.series[name];

export interface Curves {
  xs: ArrayLike<number>;
  series: Partial<Record<Series, ArrayLike<number>>>;
  chosen?: Criterion;
  across(range: [number, number]): Axis;
  up(range: [number, number]): Axis;
}

export function paintCurves(
  painter: Painter,
  { theme, config }: App,
  curves: Curves,
): ReturnType<typeof paintFrame> {
  const names = (Object.keys(ALL_DASHES) as Series[]).filter((name) => name in curves.series);
  const style = (name: Series) => ({
    stroke: colour(theme, name),
    dash: ALL_DASHES[name],
    width: name === curves.chosen ? 3 : 1.5,
  });
  const keys = names.map((name) => ({
    text: legend(config, name),
    bold: name === curves.chosen,
    symbol: (x: number, y: number) => painter.draw(line([x - 8, y], [x + 8, y]), style(name)),
  }));
  const top = paintLegend(painter, theme, keys);
  const { frame, x, y } = paintFrame(painter, theme, top, curves.across, curves.up);
  for (const name of names.toSorted((a, b) => Number(a === curves.chosen) - Number(b === curves.chosen))) {
    const points = Array.from(curves.series[name] ?? [], (value, k): [number, number] => [
      x(curves.xs[k]),
      y(value),
    ]);
    painter.draw(line(...points), { ...style(name), title: legend(config, name) });
  }
  return { frame, x, y };
}
