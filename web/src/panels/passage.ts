/** An explained text: its strip, and in words the choice that the model makes at the current position. */

import type { App } from "../app";
import type { PassagePart, PositionPart, Tint } from "../declarations";
import { element, onAction, one, show } from "../dom/elements";
import { clamp, count, degrees, measured, percent, shortened } from "../format";
import { type Cell, Strip } from "./strip";
import { chip } from "./tokens";

/** Of the text before the choice, this many characters are quoted. */
const QUOTED = 160;

const bits = (chance: number): number => -Math.log2(Math.max(chance, Number.MIN_VALUE));

/** A cell is a place in the text, so it shows the state after the token before it. The last place is empty. */
function cellsOf({ config }: App, passage: PassagePart, tint: Tint): Cell[] {
  const [weakest, strongest] = config.tints[tint];
  return [...passage.tokens, "…"].slice(0, passage.winners.length + 1).map((token, place) => {
    const [at, shown] = [place - 1, shortened(token, 18)];
    if (at < 0) return { words: [shown, "", ""], title: "", isRight: false, share: 0, at: undefined };
    const [winner, angle, chance] = [
      passage.winners[at],
      passage.flip_angles[at],
      passage.next_probabilities[at],
    ];
    const value = tint === "flip" ? angle : chance === null ? null : bits(chance);
    const scale = tint === "flip" ? Math.log : Number;
    return {
      words: [
        shown,
        shortened(winner, 18),
        value === null ? "" : tint === "flip" ? degrees(value) : value.toFixed(1),
      ],
      title: [
        `The model picks “${winner}” here, with probability ${percent(passage.probabilities[at])}.`,
        angle !== null && `A turn of ${degrees(angle)} flips it to “${passage.rivals[at]}”.`,
        chance !== null && !passage.agrees[at] && `It gave “${token}” ${percent(chance)}.`,
      ]
        .filter(Boolean)
        .join(" "),
      isRight: passage.agrees[at],
      share:
        value === null
          ? 0
          : clamp((scale(value) - scale(weakest)) / (scale(strongest) - scale(weakest)), 0, 1),
      at,
    };
  });
}

function describe(app: App, passage: PassagePart, { at, margin, rival, reach }: PositionPart): void {
  const read = [...(passage.before + passage.pieces.slice(0, at + 1).join(""))];
  const lead = (read.length > QUOTED ? "…" : "") + read.slice(-QUOTED).join("");
  const [chance, next] = [passage.next_probabilities[at], passage.tokens[at + 1]];
  show("passage-lead", element("span", {}, lead.replaceAll("\n", "↵"), element("mark", {}, "…")));
  show("passage-place", `Position ${count(passage.start + at)}`);
  show("passage-winner", chip(app, 0), percent(passage.probabilities[at]));
  show(
    "passage-next",
    ...(chance === null || next === undefined
      ? ["the text ends"]
      : [element("bdi", { class: "plain-token" }, shortened(next, 22)), percent(chance)]),
  );
  show("passage-margin", ...(margin === null ? ["–"] : [`${measured(margin)} logits over `, chip(app, 1)]));
  show(
    "passage-flip",
    ...(rival === null ? ["never flips"] : [degrees(passage.flip_angles[at]), " to ", chip(app, rival)]),
  );
  show(
    "passage-reach",
    reach === null
      ? "Every field and border on it is exact."
      : `It has too many fields to store. Those within ${degrees(reach)} of the state are exact, and further out some are missing, so areas are not.`,
  );
}

export function bindPassage(app: App): void {
  const { scene, store, frames, schema } = app;
  const [root, host] = [document.documentElement, one("#passage-strip")];
  const now = (): [number, number] => {
    const last = (scene.get("passage")?.winners.length ?? 0) - 1;
    return [store.settings.at < 0 ? last : store.settings.at, last];
  };
  const strip = new Strip(host, "place", now, (at) => store.set({ at }));

  onAction("closest-call", () => {
    const angles = scene.get("passage")?.flip_angles.map((angle) => angle ?? Number.POSITIVE_INFINITY) ?? [];
    const order = [...angles.keys()].sort((a, b) => angles[a] - angles[b]);
    const place = order.indexOf(now()[0]);
    // From one of the ten closest calls, it goes on to the next.
    if (order.length) store.set({ at: order[place < 9 ? (place + 1) % order.length : 0] });
  });
  onAction("back-to-state", () => store.set({ probe: schema.defaults.probe, token: -1, view: [0, 0] }));

  frames.watch(
    () => [scene.get("probe")?.approximate],
    () => root.toggleAttribute("data-approximate", Boolean(scene.get("probe")?.approximate)),
  );
  frames.watch(
    () => [scene.get("passage"), store.settings.tint],
    () => {
      const [passage, { tint }] = [scene.get("passage"), store.settings];
      one("#passage").dataset.tint = tint;
      one("#passage").dataset.positions = passage ? (passage.winners.length > 1 ? "many" : "one") : "none";
      show("passage-model", passage?.model.split("/").at(-1) ?? "An explained text");
      one("#passage-title").title = passage?.model ?? "";
      if (!passage) return;
      strip.show(cellsOf(app, passage, tint));
      for (const [place, cell] of [...host.children].entries())
        cell.classList.toggle("own", place >= passage.written && place < passage.tokens.length);
      one("#passage-written").hidden = passage.written >= passage.tokens.length;
    },
  );
  frames.watch(
    () => [scene.get("position"), scene.get("fields")],
    () => {
      const [passage, position] = [scene.get("passage"), scene.get("position")];
      if (!passage || !position) return;
      describe(app, passage, position);
      const cell = strip.select(position.at);
      if (!cell) return;
      // The line before it stays in sight, and so does the edge of the next.
      const { offsetTop, offsetHeight } = cell;
      const [least, most] = [
        offsetTop + 1.2 * offsetHeight - host.clientHeight,
        offsetTop - 1.2 * offsetHeight,
      ];
      host.scrollTop = clamp(host.scrollTop, least, Math.max(least, most));
    },
  );
}
