/** Embed mode: one view with its key, the chosen controls and their readouts, for an iframe. */

import { type App, offers } from "../app";
import { all, element, one } from "../dom/elements";
import { warn } from "../dom/messages";
import { arrange } from "../frame/arrangement";
import { brief } from "../state/schema";
import { linkTo } from "./copy-link";

/** The controls that only the globe and the map answer to. */
const VIEWS_ONLY = ["beta", "shade", "dots", "eps", "text"];

export function bindEmbed(app: App): void {
  const { store, frames } = app;
  const [tray, link] = [one(".tray"), one<HTMLAnchorElement>("#full-page")];
  const isOffered = (control: HTMLElement) =>
    offers(app, control.closest<HTMLElement>("[data-needs]")?.dataset.needs ?? "probe");
  /** Borrowed controls, each with the marker that holds its place. */
  let borrowed: [HTMLElement, Comment][] = [];

  frames.watch(
    () => [store.settings.embed, store.settings.controls, store.offer],
    () => {
      const { embed, controls } = store.settings;
      const root = document.documentElement;
      for (const [control, marker] of borrowed) marker.replaceWith(control);
      tray.replaceChildren();
      borrowed = [];
      root.dataset.embed = embed;
      arrange(root);
      for (const name of embed === "off" ? [] : new Set(controls.split(",").filter(Boolean))) {
        const [control] = all(`:is(#controls, #type, #explain) [data-control="${name}"]`);
        if (!control) {
          warn(
            "link",
            `controls names ${brief(name)}, which is not a control. The rest of the link applies.`,
          );
        } else if (!isOffered(control)) {
          const title = control.firstElementChild?.textContent;
          tray.append(element("p", { class: "note" }, `${title} does not apply to this vocabulary.`));
        } else {
          const marker = document.createComment("");
          control.replaceWith(marker);
          tray.append(control);
          borrowed.push([control, marker]);
        }
      }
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
    () => [view.value, store.offer],
    () => {
      const useless = [
        ...(["globe", "map"].includes(view.value) ? [] : VIEWS_ONLY),
        ...(view.value === "hull" ? ["shift"] : []),
      ];
      for (const box of all<HTMLInputElement>("[name=embed-control]"))
        box.disabled = useless.includes(box.value) || !offers(app, box.value);
      for (const option of view.options)
        option.disabled = !store.offer.figures.some((name) => name === option.value);
      if (view.selectedOptions[0]?.disabled) view.selectedIndex = 0;
    },
  );
}
