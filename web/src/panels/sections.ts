/** The page's sections, and the ways from one figure to another. Back undoes each of them. */

import { type App, letterHead } from "../app";
import type { Section } from "../declarations";
import { all, closest, onAction, one } from "../dom/elements";
import type { Following } from "./evidence";

function sectionOf(app: App): Section | "tour" {
  const { step, section } = app.store.settings;
  return step > 0 ? "tour" : section === "type" && !letterHead(app) ? "controls" : section;
}

/** The reader's own text if their figure is the letter model, and otherwise the example. */
function goToTyping({ address, library }: App): void {
  if (library.shownBy(address.own)?.head) address.resume({ section: "type" });
  else address.present({ vocab: library.headName("narrow"), section: "type" });
}

/** Where a section starts. On a small screen the title scrolls away, and leaves its room to the section. */
export const top = (): number => -Number.parseFloat(getComputedStyle(one(".masthead")).top) || 0;

export function bindSections(app: App, following: Following): void {
  const { store, address, links, frames } = app;
  const { tour, turns } = app.config;
  const root = document.documentElement;
  /** How far down the reader had got in each section. */
  const places = new Map<string | undefined, number>();

  /** Where the tour goes on from. One that was seen to its end starts again. */
  let step = 1;
  store.subscribe(() => {
    if (store.settings.step > 0) step = turns[store.settings.step - 1][1] ? store.settings.step : 1;
  });

  onAction("section", ({ dataset: { section } }) => {
    if (section === root.dataset.section) scrollTo(0, Math.min(scrollY, top()));
    else if (section === "tour") address.present({ ...tour[step - 1], step });
    else if (section === "type") goToTyping(app);
    else address.resume({ section: section as Section });
  });
  // The fragment holds the state, so links within the page cannot use it.
  onAction("jump", ({ dataset }) => {
    address.resume({ section: "controls" });
    frames.flush();
    const target = one(dataset.target ?? "");
    target.scrollIntoView();
    target.focus({ preventScroll: true });
  });
  document.addEventListener("click", (event) => {
    const link = closest(event, 'a[href^="#v="]:not([target])');
    if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const { axis, bare } = store.settings;
    // A link to a new figure leads to the top of its controls.
    if (root.dataset.section === "models") places.delete("controls");
    address.visit({ ...links.read(link.getAttribute("href") ?? "").settings, axis, bare });
  });

  let opened = false;
  frames.watch(
    () => [sectionOf(app), store.settings.step],
    () => {
      const section = sectionOf(app);
      one(".welcome").hidden = store.settings.step !== 0;
      for (const button of all(".masthead [data-action=section]"))
        button.ariaCurrent = button.dataset.section === section ? "page" : null;
      if (section !== root.dataset.section) {
        if (opened) places.set(root.dataset.section, scrollY);
        root.dataset.section = section;
        following.follow(section === "type" ? one("#typing") : undefined);
        if (opened) scrollTo({ top: Math.max(places.get(section) ?? 0, top()), behavior: "instant" });
      }
      if (section === "tour") scrollTo({ top: top(), behavior: "instant" });
      opened = true;
    },
  );
  // The browser restores an entry's scroll position next, and by then its section must be showing.
  addEventListener("popstate", () => frames.flush());
}
