/** One curve for each pruning criterion. A criterion has the same colour and dashes in every chart. */

import { line, type Painter } from "../draw/painter";
import type { Theme } from "../draw/theme";
import { type Axis, paintFrame, paintLegend } from "./axes";

export const CRITERIA: Record<string, { name: string; dash?: number[] }> = {
  area: { name: "area" },
  mass: { name: "softmax mass", dash: [6, 2] },
  scale: { name: "scale", dash: [8, 2, 2, 2] },
  naive: { name: "naive norm" },
  counts: { name: "calibration counts", dash: [4, 2] },
  calmass: { name: "calibration mass" },
  random: { name: "random", dash: [1.5, 2.5] },
  ids: { name: "highest ids first", dash: [5, 4] },
};

export interface Curves {
  xs: ArrayLike<number>;
  series: Record<string, ArrayLike<number>>;
  chosen?: string;
  across(range: [number, number]): Axis;
  up(range: [number, number]): Axis;
}

export function paintCurves(painter: Painter, theme: Theme, curves: Curves): ReturnType<typeof paintFrame> {
  const names = Object.keys(CRITERIA).filter((name) => name in curves.series);
  const style = (name: string) => ({
    stroke: theme.series[name],
    dash: CRITERIA[name].dash,
    width: name === curves.chosen ? 3 : 1.5,
  });
  const keys = names.map((name) => ({
    text: CRITERIA[name].name,
    bold: name === curves.chosen,
    symbol: (x: number, y: number) => painter.draw(line([x - 8, y], [x + 8, y]), style(name)),
  }));
  const top = paintLegend(painter, theme, keys);
  const { frame, x, y } = paintFrame(painter, theme, top, curves.across, curves.up);
  for (const name of names.toSorted((a, b) => Number(a === curves.chosen) - Number(b === curves.chosen))) {
    const points = Array.from(curves.series[name], (value, k): [number, number] => [
      x(curves.xs[k]),
      y(value),
    ]);
    painter.draw(line(...points), { ...style(name), title: CRITERIA[name].name });
  }
  return { frame, x, y };
}
