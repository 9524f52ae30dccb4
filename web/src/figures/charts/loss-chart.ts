/** Loss against the share pruned, for the vocabulary on screen. */

import { type App, criterion, offers } from "../../app";
import type { Parts } from "../../declarations";
import { line } from "../../draw/painter";
import { isCramped, linearAxis, tickPercent } from "../axes";
import type { Figure } from "../figure";
import { paintCurves } from "./curves";

export function lossChart(app: App, host: HTMLElement): Figure {
  // While new curves are pending the old ones stay, dimmed.
  let last: Parts["curves"] | undefined;
  function latest(): Parts["curves"] | undefined {
    last = app.scene.get("curves") ?? last;
    return last;
  }
  return {
    host,
    exportSize: [560, 380],
    layers: [
      {
        inputs: () => [latest(), criterion(app), app.store.settings.prune, app.staged()],
        paint(painter) {
          const [curves, by, { prune }] = [latest(), criterion(app), app.store.settings];
          if (!curves) return;
          // The toy's ids are as good as random, so that curve shows only when it is chosen.
          const all = Object.entries(curves.losses).filter(
            ([name]) => name !== "ids" || by === name || !offers(app, "seed"),
          );
          const rivals =
            app.store.settings.states === "uniform" ? ["area", "scale", "naive"] : ["area", "calmass"];
          const claimed: string[] = app.staged().curves;
          const few = claimed.length || painter.height >= 260 ? claimed : ["random", ...rivals];
          const series = few.length ? all.filter(([name]) => name === by || few.includes(name)) : all;
          const { frame, x } = paintCurves(painter, app, {
            xs: curves.shares,
            series: Object.fromEntries(series),
            chosen: by,
            across: (range) =>
              linearAxis(
                [0, 1],
                range,
                isCramped(painter) ? "loss against share removed" : "share of tokens removed",
                tickPercent,
              ),
            up: (range) =>
              linearAxis(
                [0, 1],
                range,
                painter.height < 260 ? "states that change" : "states whose token changes",
                tickPercent,
              ),
          });
          if (prune)
            painter.draw(line([x(prune), frame.top], [x(prune), frame.bottom]), {
              stroke: app.theme.ink,
              alpha: 0.6,
            });
        },
      },
    ],
  };
}
