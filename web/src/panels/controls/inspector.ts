/** The selected token: what is known about it, and the controls that move, scale and remove it. */

import { type App, offers } from "../../app";
import type { Parts, Place } from "../../declarations";
import { all, type Child, element, enable, onAction, one, show } from "../../dom/elements";
import { warn, withdraw } from "../../dom/messages";
import { decimal, percent, rounded, significant, vector } from "../../format";
import { added, marked, moved } from "../../state/edits";
import { chip, some, weighted } from "../tokens";

type Inspection = NonNullable<Parts["inspection"]>;

export function bindInspector(app: App): void {
  const { scene, store, frames } = app;
  const [scale, longitude, latitude] = ["scale", "longitude", "latitude"].map((name) =>
    one<HTMLInputElement>(`#token-${name}`),
  );
  const sliders = all<HTMLInputElement>("#token-slider, #letter-slider");
  let sliderFor: number | undefined;

  function place(length: number, gesture?: unknown): void {
    const { token, edits } = store.settings;
    const angles: Place = [longitude.valueAsNumber, latitude.valueAsNumber];
    if (length >= 0 && length < 1e99 && Math.abs(angles[0]) <= 360 && Math.abs(angles[1]) <= 90) {
      withdraw("control");
      store.set({ edits: moved(edits, token, angles, length) }, gesture);
    } else {
      warn(
        "control",
        "A token needs a scale of 0 or more, a longitude from −360 to 360 and a latitude from −90 to 90.",
      );
      render();
    }
  }

  let stroke = {};
  let isSliding = false;
  for (const slider of sliders) {
    slider.addEventListener("input", () => {
      isSliding = true;
      place(slider.valueAsNumber, stroke);
    });
    slider.addEventListener("change", () => {
      [stroke, isSliding] = [{}, false];
    });
  }
  for (const input of [scale, longitude, latitude])
    input.addEventListener("change", () => place(scale.valueAsNumber));
  onAction("surface", () => place((scene.get("inspection")?.surfacing_scale ?? 0) * 1.08));
  onAction("toggle-token", () => {
    const { token, edits, prune, cull } = store.settings;
    const wasPruned = scene.get("fields")?.pruned[token];
    store.set({ edits: marked(edits, token, !wasPruned ? "r" : prune || cull ? "k" : undefined) });
  });
  onAction("add-token", (_, { detail: clicks }) => {
    const [{ edits, probe }, tokens, reading] = [store.settings, scene.get("tokens"), scene.get("probe")];
    if (!tokens || !reading || clicks > 1 || !scene.isCurrent("tokens")) return;
    // Long enough to win at the probe, given that it gets the mean bias.
    const rival = tokens.scale[reading.winner] + Math.max(tokens.bias?.[reading.winner] ?? 0, 0);
    store.set({ edits: added(edits, probe, 1.05 * rival || 1), token: tokens.scale.length });
  });
  onAction("deselect", () => store.set({ token: -1 }));

  const panels = all("#inspector-panel, #alphabet-panel");

  function render(): void {
    const [inspection, tokens, fields] = [scene.get("inspection"), scene.get("tokens"), scene.get("fields")];
    if (inspection === undefined || !tokens || !fields) return;
    for (const panel of panels) panel.dataset.selected = String(Boolean(inspection));
    if (!inspection) return;
    const { id } = inspection;
    // A point at the mean has no direction, so the boxes keep the one that it had.
    if (sliderFor !== id || tokens.scale[id] > 1e-9 * Number(sliders[0].max))
      [longitude.value, latitude.value] = inspection.place.map((angle) => String(rounded(angle, 2)));
    const top = significant(
      1.5 * Math.max(tokens.scale[tokens.order[0]], tokens.scale[id], inspection.surfacing_scale ?? 0) || 1,
      2,
    );
    for (const slider of sliders) {
      if (sliderFor !== id || document.activeElement !== slider)
        Object.assign(slider, { max: top, step: significant(top / 200, 1), value: tokens.scale[id] });
      else if (!isSliding && scene.isCurrent("tokens")) slider.valueAsNumber = tokens.scale[id];
    }
    sliderFor = id;
    scale.value = tokens.scale[id].toPrecision(4).replace("+", "");
    show("token-bias", decimal(tokens.bias?.[id] ?? null, 3));
    enable(
      "toggle-token",
      Boolean(fields.pruned[id]) || fields.pruned.some((gone, other) => !gone && other !== id),
    );
    show("token-name", chip(app, id), element("span", { class: "note" }, `id ${id}`));
    show("token-verdict", ...verdict(app, inspection, fields));
    show("token-area", percent(tokens.area[id]));
    show(
      "token-neighbours",
      ...(inspection.neighbours.length
        ? some(inspection.neighbours, 12, (other) => chip(app, other))
        : ["none"]),
    );
    show("toggle-token", fields.pruned[id] ? "Restore" : "Remove");
    for (const step of ["row", "gained", "centred", "folded", "fixed"]) {
      one(`[data-fold=${step}]`).hidden = !inspection.steps[step];
      if (inspection.steps[step]) show(`fold-${step}`, vector(inspection.steps[step]));
    }
  }

  frames.watch(() => [scene.get("inspection"), scene.get("fields")], render);
  frames.watch(
    () => [scene.get("mass"), store.settings.token],
    () => {
      const mass = scene.get("mass")?.mass[store.settings.token];
      const text = mass === undefined ? "–" : mass < 1e-7 ? "under 0.00001%" : percent(mass);
      if (scene.get("mass")) for (const name of ["token-mass", "selected-mass"]) show(name, text);
    },
  );
}

function verdict(app: App, inspection: Inspection, fields: Parts["fields"]): Child[] {
  const { id, duplicate_of, enclosing, surfacing_scale } = inspection;
  const slice = app.scene.offer.extent === "slice";
  if (fields.pruned[id])
    return [
      "Pruned. Its neighbours have taken any area that it had.",
      slice && " Pruning goes by the model’s ranking in full dimension, not by the numbers of this slice.",
    ];
  if (fields.area[id]) return ["Reachable: greedy decoding picks it inside its field."];
  if (duplicate_of !== null)
    return [
      "Unreachable: it repeats ",
      chip(app, duplicate_of),
      ", which has the lower id and wins the tie.",
    ];
  return [
    slice ? "No field on this slice, which does not make it unreachable in the model. " : "Unreachable. ",
    ...(enclosing.length
      ? [
          "Its point is a weighted average of ",
          ...some(enclosing, 4, (part) => weighted(app, part.id, percent(part.weight))),
          "and an average never beats all of its parts. ",
        ]
      : ["At every state some other token scores higher. "]),
    surfacing_scale === null
      ? "It sits at the mean, so it has no direction."
      : element(
          "span",
          {},
          `It would surface at scale ${decimal(surfacing_scale, 3)}. `,
          offers(app, "move") &&
            element(
              "button",
              { type: "button", class: "try", "data-action": "surface" },
              "Raise it past that",
            ),
        ),
  ];
}
