/** Embed mode: one view with its key, the chosen controls and their readouts, for an iframe. */

import { type App, isExplained, letterHead } from "../app";
import type { Evidence } from "../declarations";
import { all, element, one } from "../dom/elements";
import { warn } from "../dom/messages";
import { arrange } from "../panels/arrangement";
import type { Following } from "../panels/evidence";
import { brief } from "../state/schema";
import { linkTo } from "./copy-link";

const TOY_ONLY = ["n", "sigma", "bias", "layout", "seed"];
const LETTERS_ONLY = ["head", "text", "write", "snapshot"];
/** Of an explained text's controls, only these can stand alone. */
const FOR_TEXTS = ["eps", "band", "probe"];
/** The controls that only the globe and the map answer to. */
const VIEWS_ONLY = ["beta", "shade", "dots", "eps", "text"];

export function bindEmbed(app: App, following: Following): void {
  const { store, frames, schema } = app;
  const [tray, link] = [one(".tray"), one<HTMLAnchorElement>("#full-page")];
  const isToy = () => store.settings.vocab === schema.defaults.vocab;
  const foreign = () => [
    ...(isToy() ? [] : TOY_ONLY),
    ...(letterHead(app) ? [] : LETTERS_ONLY),
    ...(isExplained(app) ? schema.names.filter((name) => !FOR_TEXTS.includes(name)) : []),
  ];
  /** Borrowed controls, each with the marker that holds its place. */
  let borrowed: [HTMLElement, Comment][] = [];

  frames.watch(
    () => [store.settings.embed, store.settings.controls, store.settings.embed !== "off" && foreign().join()],
    () => {
      const { embed, controls } = store.settings;
      const root = document.documentElement;
      const wasEmbedded = root.dataset.embed !== "off";
      for (const [control, marker] of borrowed) marker.replaceWith(control);
      tray.replaceChildren();
      borrowed = [];
      root.dataset.embed = embed;
      arrange(root);
      for (const name of embed === "off" ? [] : new Set(controls.split(",").filter(Boolean))) {
        const [control] = all(`.panel [data-control="${name}"]`);
        if (!control) {
          warn(
            "link",
            `controls names ${brief(name)}, which is not a control. The rest of the link applies.`,
          );
        } else if (foreign().includes(name)) {
          const [title, owner] = [
            control.firstElementChild?.textContent,
            TOY_ONLY.includes(name)
              ? "the toy head"
              : LETTERS_ONLY.includes(name)
                ? "the letter model"
                : "a whole vocabulary",
          ];
          tray.append(element("p", { class: "note" }, `${title} applies only to ${owner}.`));
        } else {
          const marker = document.createComment("");
          control.replaceWith(marker);
          tray.append(control);
          borrowed.push([control, marker]);
        }
      }
      if (embed !== "off") following.showOnly(readoutsOf(borrowed.map(([control]) => control)));
      else if (wasEmbedded) following.follow();
    },
  );
  frames.watch(
    () => [store.settings.embed !== "off" && store.settings],
    () => {
      link.href = linkTo(app, { embed: "off", controls: "" });
    },
  );

  const view = one<HTMLSelectElement>("#embed-view");
  view.addEventListener("change", () => frames.request());
  frames.watch(
    () => [view.value, foreign().join()],
    () => {
      const useless = [
        ...foreign(),
        ...(["globe", "map"].includes(view.value) ? [] : VIEWS_ONLY),
        ...(view.value === "hull" ? ["shift"] : []),
      ];
      for (const box of all<HTMLInputElement>("[name=embed-control]"))
        box.disabled = useless.includes(box.value);
    },
  );
}

/** The first readouts of each control, so that every one of them changes something that can be seen. */
function readoutsOf(controls: HTMLElement[]): string[] {
  const lists = controls.map(({ dataset }) =>
    dataset.evidence ? (JSON.parse(dataset.evidence) as Evidence).readouts : [],
  );
  const inTurn = [0, 1, 2].flatMap((place) => lists.flatMap((list) => list[place] ?? []));
  return [...new Set(inTurn)].slice(0, 3);
}
