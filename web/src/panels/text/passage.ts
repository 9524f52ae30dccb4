/** The panel of an explained text: the text, and in words the choice that the model makes at one position. */

import { type App, positionAsked, stateView } from "../../app";
import type { PassagePart, PositionPart, StateReading, Tint } from "../../declarations";
import { type Child, element, onAction, one, show } from "../../dom/elements";
import { clamp, count, degrees, measured, percent, shortened } from "../../format";
import { same } from "../../state/schema";
import { chip, weighted } from "../tokens";
import { TextView, type TokenLook } from "./text-view";

const bits = (chance: number): number => -Math.log2(Math.max(chance, Number.MIN_VALUE));

function looksOf({ config }: App, passage: PassagePart, tint: Tint): TokenLook[] {
  const scale = tint === "flip" ? Math.log : Number;
  const [weakest, strongest] = config.tints[tint].map((end) => scale(end));
  return passage.winners.map((winner, at) => {
    const [angle, chance] = [passage.flip_angles[at], passage.next_probabilities[at]];
    const value = tint === "flip" ? angle : chance === null ? null : bits(chance);
    const rival = angle === null ? "" : ` “${passage.rivals[at]}” is a turn of ${degrees(angle)} away.`;
    return {
      share: value === null ? 0 : clamp((scale(value) - weakest) / (strongest - weakest), 0, 1),
      title: `Here the model picks “${winner}” (${percent(passage.probabilities[at])}).${rival}`,
      isWritten: at >= passage.written && chance !== null,
    };
  });
}

/** A token that is only some bytes of a character says which. */
const named = (app: App, row: number, whole: string | null): Child[] => [
  chip(app, row),
  whole !== null && element("span", { class: "part-of" }, "part of ", element("bdi", {}, whole)),
];

function describe(app: App, passage: PassagePart, position: PositionPart): void {
  const { at, token, top, margin, rival, flip, reach } = position;
  const [chance, rank] = [passage.next_probabilities[at], passage.close_calls.indexOf(at)];
  const closeness = rank === 0 ? "the closest call" : `close call ${count(rank + 1)}`;
  show("passage-place", `Position ${count(passage.start + at)}`);
  show("passage-rank", passage.winners.length > 1 && rank >= 0 && rank < 10 && `, ${closeness}`);
  show(
    "passage-winner",
    ...named(app, top[0], position.winner_part_of),
    ` (${percent(passage.probabilities[at])})`,
  );
  show(
    "passage-flip",
    ...(rival === null || !flip
      ? ["No turn of the hidden state changes that."]
      : [
          ...named(app, rival, position.rival_part_of),
          " is a turn of ",
          element("b", { class: "angle" }, degrees(flip.flip_angle_deg)),
          " away.",
        ]),
  );
  show(
    "passage-next",
    ...(token === null || chance === null
      ? ["The text ends here."]
      : passage.agrees[at]
        ? [at >= passage.written ? "It wrote that token." : "The text has the same token."]
        : ["The text has ", element("bdi", {}, shortened(token, 22)), ` (${percent(chance)}).`]),
  );
  show(
    "passage-margin",
    ...(margin === null ? ["–"] : [`${measured(margin)} logits over `, chip(app, top[1])]),
  );
  show(
    "passage-top",
    ...top.flatMap((row, place) => [weighted(app, row, percent(position.top_probabilities[place])), " "]),
  );
  show(
    "passage-reach",
    reach === null
      ? "Every field and border on it is exact."
      : `It has too many fields to store. Those within ${degrees(reach)} of the state are exact, and further out some are missing, so areas are not.`,
  );
}

function describeProbe(app: App, { winner, probability, approximate }: StateReading): void {
  show("passage-probe", chip(app, winner), ` (${approximate ? "≈" : ""}${percent(probability)})`);
}

/** The first press goes to the closest call, and each that follows it to the next closest. */
function bindCloseCalls(app: App, choose: (at: number) => void): void {
  let reached: { calls: number[]; at: number } | undefined;
  onAction("closest-call", () => {
    const [calls, now] = [app.scene.get("passage")?.close_calls ?? [], positionAsked(app)];
    if (!calls.length) return;
    const carriesOn = now === calls[0] || (now === reached?.at && same(calls, reached.calls));
    reached = { calls, at: calls[carriesOn ? (calls.indexOf(now) + 1) % calls.length : 0] };
    choose(reached.at);
  });
  app.store.subscribe(() => {
    if (app.store.settings.at !== reached?.at) reached = undefined;
  });
}

export function bindPassage(app: App): void {
  const { scene, store, frames, schema } = app;
  const [root, panel] = [document.documentElement, one("#passage")];
  const choose = (at: number) =>
    store.set({ at, probe: schema.defaults.probe, token: -1, ...stateView(app, at) });
  const view = new TextView(one("#passage-strip"), choose, () => positionAsked(app));

  bindCloseCalls(app, choose);
  onAction("step-token", (button) => view.step(Number(button.dataset.step)));
  onAction("back-to-state", () => choose(positionAsked(app)));

  frames.watch(
    () => [scene.get("probe")?.approximate],
    () => root.toggleAttribute("data-approximate", Boolean(scene.get("probe")?.approximate)),
  );
  frames.watch(
    () => [scene.get("passage"), store.settings.tint],
    () => {
      const [passage, position, { tint }] = [scene.get("passage"), scene.get("position"), store.settings];
      panel.dataset.tint = tint;
      panel.dataset.positions = passage ? (passage.winners.length > 1 ? "many" : "one") : "none";
      show("passage-model", passage?.model.split("/").at(-1) ?? "An explained text");
      one("#passage-title").title = passage?.model ?? "";
      if (!passage) return;
      view.show(passage.turns, looksOf(app, passage, tint));
      if (position) view.select(position.at);
      one("#passage-written").hidden = passage.written >= passage.winners.length;
    },
  );
  frames.watch(
    () => [app.staged(), !scene.get("position")?.path],
    () => {
      const drawn = app.staged().figures.filter((name) => name !== "path" || scene.get("position")?.path);
      panel.dataset.shown = drawn.join(" ");
    },
  );
  frames.watch(
    () => [scene.get("position"), scene.get("fields")],
    () => {
      const [passage, position] = [scene.get("passage"), scene.get("position")];
      if (!passage || !position) return;
      describe(app, passage, position);
      view.select(position.at);
    },
  );
  frames.watch(
    () => [scene.get("position") && scene.get("probe")],
    () => {
      const probe = scene.get("position") && scene.get("probe");
      one("#passage-moved").hidden = !probe || same(scene.shown.probe, schema.defaults.probe);
      if (probe) describeProbe(app, probe);
    },
  );
}
