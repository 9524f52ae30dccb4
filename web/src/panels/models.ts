/** The "Real models" section, drawn from each analysis's manifest. It needs no Python. */

import type { App } from "../app";
import type { Config, Manifest, PruningCurve } from "../declarations";
import { awaitBlock } from "../dom/data-blocks";
import { type Child, element, fill, one, show } from "../dom/elements";
import { box, circle, line, type Painter, type Style } from "../draw/painter";
import {
  type Key,
  linearAxis,
  logAxis,
  paintFrame,
  paintLegend,
  tickNumber,
  tickPercent,
} from "../figures/axes";
import { legend, paintCurves, type Series } from "../figures/charts/curves";
import type { Figure } from "../figures/figure";
import { count, decimal, degrees, percent } from "../format";

type Metric = keyof PruningCurve;

const METRICS: Record<Metric, string> = {
  agreement: "held-out top-1 agreement",
  lost_mass: "lost softmax mass",
  kl: "KL(pruned ‖ full), nats",
};

const seriesOf = (config: Config, by: string): Series => (by === "frequency" ? by : config.modelCriteria[by]);

export function modelFigures(app: App): Record<string, Figure> {
  const [choice, metric] = [one<HTMLSelectElement>("#model"), one<HTMLSelectElement>("#model-metric")];
  const manifests = new Map<string, Manifest>();
  const current = () => manifests.get(choice.value);

  for (const name of app.config.models) {
    awaitBlock(`manifest:${name}`).then((text) => {
      manifests.set(name, JSON.parse(text));
      app.frames.request();
    }, console.warn);
  }
  for (const select of [choice, metric]) select.addEventListener("change", () => app.frames.request());
  app.frames.watch(
    () => [app.store.settings.vocab],
    () => {
      const model = app.library.find(app.store.settings.vocab)?.model ?? "";
      if (app.config.models.includes(model)) choice.value = model;
    },
  );
  app.frames.watch(
    () => [current()],
    () => {
      const manifest = current();
      if (manifest) describe(app, choice.value, manifest);
    },
  );

  const figure = (name: string, paint: (painter: Painter, manifest: Manifest) => void): [string, Figure] => {
    const layer = {
      inputs: () => [current(), metric.value],
      paint(painter: Painter) {
        const manifest = current();
        if (manifest) paint(painter, manifest);
      },
    };
    return [name, { host: one(`[data-figure=${name}]`), exportSize: [560, 380], layers: [layer] }];
  };
  return Object.fromEntries([
    figure("model-pruning", (painter, manifest) =>
      paintPruning(painter, app, manifest, metric.value as Metric),
    ),
    figure("model-mass", (painter, manifest) => paintMass(painter, app, manifest)),
    figure("model-flips", (painter, manifest) => paintFlips(painter, app, manifest)),
  ]);
}

function describe({ config, library, links }: App, name: string, manifest: Manifest): void {
  const { model, calibration, verdicts, pruning, scale_mass, flip_angles, area_counts } = manifest;
  const facts = [
    `${count(model.rows)} rows of dimension ${count(model.dimension)}`,
    model.licence && `licence ${model.licence}`,
    model.revision && `revision ${model.revision.slice(0, 7)}`,
  ];
  show("model-name", element("b", {}, model.name), `: ${facts.filter(Boolean).join(", ")}.`);
  show(
    "model-calibration",
    calibration &&
      `${calibration.source} ${count(calibration.calibration_states)} states rank the tokens, and ${count(calibration.held_out_states)} others score the result.`,
  );
  show("model-notes", ...[...manifest.left_out, ...manifest.warnings].map((text) => element("li", {}, text)));
  const slices = library.entries.filter((entry) => entry.model === name);
  one("#models").toggleAttribute(
    "data-whole",
    slices.some(({ kind }) => config.offers[kind].extent === "sphere"),
  );
  const open = ({ name, title }: { name: string; title: string }): Child =>
    element(
      "a",
      {
        class: "button",
        "data-vocab": name,
        href: links.write({ ...library.defaultsFor(name), ...library.choice(name), step: -1 }),
      },
      title.slice(title.indexOf(": ") + 2),
    );
  one("#model-text").hidden = name !== config.models[0];
  show("model-slices", ...slices.map(open));
  for (const key of ["reachable", "unreachable", "tied", "undecided", "fragile"] as const)
    show(`model-${key}`, count(verdicts[key]));
  const examples = verdicts.examples.filter(({ verdict }) => verdict !== "reachable").slice(0, 6);
  fill(
    one("[data-out=model-examples]"),
    ...examples.map(({ id, label, verdict, equal_to }) =>
      element(
        "li",
        {},
        element("code", {}, JSON.stringify(label)),
        ` (id ${id}) is ${verdict}`,
        verdict === "tied" && ` with id ${equal_to}`,
      ),
    ),
  );

  for (const [figure, data] of Object.entries({ pruning, mass: scale_mass, flips: flip_angles }))
    one(`#model-${figure}`).hidden = !data;
  if (pruning) {
    const at = pruning.kept.findLastIndex((share) => Math.abs(share - 0.25) < 1e-6);
    const results = Object.entries(pruning.curves).map(
      ([by, curve]) => [legend(config, seriesOf(config, by)), curve.agreement[at]] as const,
    );
    const listed = results.sort((a, b) => b[1] - a[1]).map(([by, share]) => `${by} ${percent(share)}`);
    // An analysis that does not record its device is of version 1, which broke ties in a scrambled order.
    const ties = manifest.device
      ? " Tokens that never win tie by area and by counts, and ties keep the lowest ids."
      : "";
    const sentence = `With a quarter of the rows kept, agreement is: ${listed.join(", ")}.${ties}`;
    show("model-quarter", at >= 0 && sentence);
  }
  show("model-scale-mass", decimal(scale_mass?.spearman ?? null));
  show("model-heaviest", count(scale_mass?.heaviest ?? 0));
  show("model-area-counts", decimal(area_counts?.spearman ?? null));
  if (flip_angles)
    show(
      "model-flips",
      `${degrees(flip_angles.p50)}, and nine in ten lie between ${degrees(flip_angles.p5)} and ${degrees(flip_angles.p95)}`,
    );
}

function paintPruning(painter: Painter, app: App, { pruning }: Manifest, metric: Metric): void {
  if (!pruning) return;
  const series = Object.fromEntries(
    Object.entries(pruning.curves).map(([by, curve]) => [seriesOf(app.config, by), curve[metric]]),
  );
  const top = metric === "kl" ? Math.max(...Object.values(series).flat()) : 1;
  paintCurves(painter, app, {
    xs: pruning.kept,
    series,
    chosen: app.config.modelCriteria.mass,
    across: (range) => logAxis([Math.min(...pruning.kept), 1], range, "share of rows kept", tickPercent),
    up: (range) => linearAxis([0, top], range, METRICS[metric], metric === "kl" ? tickNumber : tickPercent),
  });
}

function paintMass(painter: Painter, app: App, { scale_mass }: Manifest): void {
  const points = scale_mass?.points.filter(([, mass]) => mass > 0).sort((a, b) => b[1] - a[1]);
  if (!points?.length) return;
  const scales = points.map(([scale]) => scale);
  const [sampled, heavy] = [
    { fill: app.theme.scale, alpha: 0.6 },
    { stroke: app.theme.ink, width: 0.8, alpha: 0.7 },
  ];
  const key = (text: string, style: Style): Key => ({
    text,
    symbol: (x, y) => painter.draw(circle(x, y, 2.5), style),
  });
  const { x, y } = paintFrame(
    painter,
    app.theme,
    paintLegend(painter, app.theme, [key("a random sample", sampled), key("the heaviest tokens", heavy)]),
    (range) => linearAxis([Math.min(...scales), Math.max(...scales)], range, "gauge-fixed scale"),
    (range) =>
      logAxis(
        [Math.max(points[points.length - 1][1], 1e-12), points[0][1] * 2],
        range,
        "softmax mass on real states",
      ),
  );
  for (const [place, [scale, mass]] of points.entries())
    painter.draw(circle(x(scale), y(mass), 2), place < (scale_mass?.heaviest ?? 0) ? heavy : sampled);
  const taken: [number, number][] = [];
  for (const [scale, mass, label] of points.slice(0, 60)) {
    const [across, down] = [x(scale) + 4, y(mass) - 5];
    if (
      across > painter.width - 50 ||
      taken.some(([a, b]) => Math.abs(a - across) < 46 && Math.abs(b - down) < 16)
    )
      continue;
    taken.push([across, down]);
    painter.text(label.replace(/^ /, "␣").replaceAll("\n", "↵"), across, down, {
      fill: app.theme.ink,
      size: 11,
      halo: app.theme.paper,
    });
  }
}

function paintFlips(painter: Painter, app: App, { flip_angles }: Manifest): void {
  if (!flip_angles) return;
  const { edges_deg: edges, counts, p50 } = flip_angles;
  const { frame, x, y } = paintFrame(
    painter,
    app.theme,
    18,
    (range) =>
      logAxis(
        [edges[counts.findIndex(Boolean)], edges[counts.findLastIndex(Boolean) + 1]],
        range,
        "flip angle",
        (value) => `${tickNumber(value)}°`,
      ),
    (range) => linearAxis([0, Math.max(...counts)], range, "hidden states"),
  );
  for (const [k, states] of counts.entries()) {
    if (states)
      painter.draw(box(x(edges[k]), y(states), x(edges[k + 1]) - x(edges[k]) - 1, frame.bottom - y(states)), {
        fill: app.theme.probe,
        alpha: 0.7,
      });
  }
  painter.draw(line([x(p50), frame.top - 3], [x(p50), frame.bottom]), {
    stroke: app.theme.ink,
    dash: [3, 3],
  });
  painter.text(`median ${degrees(p50)}`, x(p50), 8, { fill: app.theme.ink, size: 11, align: "center" });
}
