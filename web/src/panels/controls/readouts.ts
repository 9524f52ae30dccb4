/** The numbers in the panels. Python computes them, and this only words them. */

import type { App } from "../../app";
import type { Parts } from "../../declarations";
import { all, element, one, show } from "../../dom/elements";
import { count, decimal, degrees, measured, percent, plural, significant, vector } from "../../format";
import { FOLLOWING, type PartName, PICTURE } from "../../scene/parts";
import { chip, some, weighted } from "../tokens";

/** A shorter wait goes unmarked, so that quick changes do not flicker. */
const PENDING_MS = 300;
/** A probability that has changed by less than this has only been rounded differently. */
const ROUNDING = 1e-9;

function span(values: Float64Array, text: (value: number) => string): string {
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  return `${text(low)} to ${text(high)}`;
}

export function showReadouts(app: App): void {
  const { scene, frames, store } = app;
  const root = document.documentElement;

  /** A readout keeps its last value, marked as pending, until the next one is in. */
  function follow<Name extends PartName>(name: Name, render: (part: NonNullable<Parts[Name]>) => void): void {
    frames.watch(
      () => [scene.get(name), scene.get("fields"), scene.get("source")],
      () => {
        const part = scene.get(name);
        if (part) render(part);
      },
    );
  }

  for (const name of [...PICTURE, ...FOLLOWING]) {
    const nodes = all(`[data-part~="${name}"]`);
    const mark = (busy: string | null) => {
      for (const node of nodes) node.ariaBusy = busy;
    };
    let timer: number | undefined;
    frames.watch(
      // Fields that arrive unchanged keep their identity.
      () => [scene.isCurrent(name), scene.get(name), name === "fields" && scene.shown],
      () => {
        clearTimeout(timer);
        // A part that keeps arriving is live, even if the reader's hand stays ahead of it.
        if (scene.get(name) !== undefined) mark(null);
        if (!scene.isCurrent(name)) timer = setTimeout(() => mark("true"), PENDING_MS);
      },
    );
  }

  follow("tokens", ({ bias, scale }) => {
    root.toggleAttribute("data-biased", Boolean(bias));
    show("scales", span(scale, decimal));
  });
  follow("naive", ({ norm }) => show("norms", span(norm, decimal)));
  follow("fields", ({ pruned }) => root.toggleAttribute("data-pruned", pruned.includes(1)));
  follow("mass", ({ mass }) => {
    show("masses", span(mass, percent));
    show("largest-mass", percent(mass[scene.get("tokens")?.order[0] ?? 0]));
  });
  follow("ranking", ({ regauged, winless }) => {
    show("regauged", plural(regauged, "token"));
    show(
      "winless",
      winless === null ? "–" : `${count(winless)} of ${count(scene.get("tokens")?.scale.length ?? 0)}`,
    );
  });
  frames.watch(
    () => [scene.get("inspection"), scene.get("fields")],
    () => showSelected(app),
  );
  const isGauged = () =>
    store.settings.by === "naive" && store.settings.prune > 0 && !scene.get("source")?.ranked;
  frames.watch(
    () => [isGauged(), store.settings.round],
    () => {
      root.toggleAttribute("data-gauged", isGauged());
      root.toggleAttribute("data-rounded", store.settings.round !== "off");
    },
  );

  follow("summary", (summary) => {
    show("median", percent(summary.median_area));
    show("effective", decimal(summary.effective_tokens, 1));
    show("border", `${decimal(summary.border_length_rad, 1)} rad`);
    show("scale-area", decimal(summary.scale_area_correlation));
    show(
      "surfaced",
      ...(summary.surfaced.length
        ? [
            `${count(summary.surfaced.length)}: `,
            ...summary.surfaced.slice(0, 5).map((token) => chip(app, token)),
          ]
        : ["none"]),
    );
  });
  follow("census", ({ tokens, pruned, reachable, unreachable, largest_token, largest_area }) => {
    show("reachable", `${count(reachable)} of ${count(tokens)}`);
    show("unreachable", count(unreachable));
    show("largest", chip(app, largest_token), percent(largest_area));
    show("pruned", `${count(pruned)} of ${count(tokens)}`);
    const largest = `${scene.get("source")?.labels[largest_token]}, with ${percent(largest_area)}`;
    show(
      "description",
      `The ${scene.offer.extent} is divided into ${plural(reachable, "field")}. The largest belongs to ${largest}. ${count(unreachable)} tokens have no field on it and ${count(pruned)} are pruned.`,
    );
  });
  follow("gauge", (gauge) => {
    const change = gauge.largest_probability_change;
    show("gauge-change", change < ROUNDING ? "0" : decimal(change));
    show("naive-scale", decimal(gauge.naive_scale_correlation));
    show("rounding-changed", percent(gauge.changed));
    show("rounding-lost", count(gauge.lost_fields));
  });

  follow("loss", (loss) => {
    show("changed", percent(loss.changed));
    show("lost-mass", percent(loss.lost_mass));
    show("kl", `${measured(loss.kl, 3)} nats`);
    show("mean-entropy", `${measured(loss.mean_entropy)} nats`);
    show(
      "scored-on",
      loss.held_out_states
        ? `${count(loss.held_out_states)} held-out states`
        : scene.offer.extent === "slice"
          ? "the whole slice"
          : "the whole sphere",
    );
  });

  follow("brittle", ({ share }) => show("brittle", percent(share)));
  follow("probe", (probe) => showProbe(app, probe));

  frames.watch(
    () => [store.settings.beta, scene.get("source")?.dimension],
    () => {
      const dimension = scene.get("source")?.dimension;
      one("#own-dimension").hidden = !dimension;
      show("dimension", String(dimension));
      if (dimension) show("logit-scale", String(significant(store.settings.beta / Math.sqrt(dimension), 3)));
    },
  );
}

function showSelected(app: App): void {
  const [inspection, tokens, fields] = [
    app.scene.get("inspection"),
    app.scene.get("tokens"),
    app.scene.get("fields"),
  ];
  if (inspection === undefined || !tokens || !fields) return;
  if (!inspection) {
    for (const name of ["selected", "selected-area", "selected-mass", "selected-row", "selected-point"])
      show(name, "–");
    return;
  }
  const { id, steps } = inspection;
  show("selected", chip(app, id), decimal(tokens.scale[id]));
  show("selected-area", fields.pruned[id] ? "pruned" : fields.area[id] ? percent(fields.area[id]) : "none");
  show("selected-row", vector(steps.row ?? steps.folded, 2));
  show("selected-point", vector(steps.fixed, 2));
}

function showProbe(app: App, probe: Parts["probe"]): void {
  const bias = app.scene.get("tokens")?.bias;
  const successor = () => probe.flip_to !== null && chip(app, probe.flip_to);
  const slice = app.scene.offer.extent === "slice";
  const about = probe.approximate ? "≈" : "";
  show("hidden-state", vector(slice || !probe.hidden_state.length ? probe.point : probe.hidden_state));
  for (const [name, row] of [
    ["winner", probe.top[0]],
    ["runner-up", probe.top[1]],
  ] as const)
    show(name, ...(row ? [chip(app, row.id), about + percent(row.probability)] : ["–"]));
  show("margin", probe.margin === null ? "–" : `${about}${measured(probe.margin)} logits`);
  show("entropy", `${about}${measured(probe.entropy)} nats`);
  show(
    "flip",
    ...(probe.flip_to === null ? ["never flips"] : [degrees(probe.flip_angle_deg), " to ", successor()]),
  );
  show("cone-flipped", percent(probe.cone_flipped));
  const takers = probe.cone.filter(({ id }) => id !== probe.winner);
  show(
    "cone",
    ...(takers.length ? some(takers, 2, ({ id, share }) => weighted(app, id, percent(share))) : ["no one"]),
  );
  show(
    "top-tokens",
    ...probe.top.map((row) => {
      const probability = element("td", { class: "bar" }, about + percent(row.probability));
      probability.style.setProperty("--share", String(row.probability));
      const rest = [measured(row.logit), decimal(row.scale), degrees(row.angle_deg)].map((text) =>
        element("td", {}, text),
      );
      return element(
        "tr",
        {},
        element("th", { scope: "row" }, chip(app, row.id)),
        probability,
        ...rest,
        bias && element("td", {}, decimal(bias[row.id])),
      );
    }),
  );
}
