/** The page's sections, and the ways from one figure to another. Back undoes each of them. */

import type { App } from "../app";
import type { Section } from "../declarations";
import { all, closest, onAction, one } from "../dom/elements";
import { sectionOf } from "../state/staging";

/** Where a section starts. On a small screen the title scrolls away, and leaves its room to the section. */
export const top = (): number => -Number.parseFloat(getComputedStyle(one(".masthead")).top) || 0;

/** A section that belongs to a kind of subject shows the reader's last work on one, or else the first there is. */
function enter({ config, store, address, library }: App, section: Section, topic: string): void {
  const { settings } = store.state.own ?? store.state.work;
  if (sectionOf({ ...settings, step: -1, section }, library.offerFor(settings)) === section) {
    // A subject's own section brings back the figures that it opens with.
    const isBack = section !== settings.section && section === library.offerFor(settings).section;
    address.go(
      store.returning({ section, topic, ...(isBack && { figures: library.usual(settings).figures }) }),
    );
    return;
  }
  const last = store.kept.findLast((work) => library.offerFor(work.settings).section === section);
  const first = library.entries.find(({ kind }) => config.offers[kind].section === section);
  if (last) address.go(store.choosing({ vocab: last.settings.vocab, section }, last.key));
  else if (first) address.choose(first.name);
  if (last && last.settings.section !== section)
    store.restore({ figures: library.usual(last.settings).figures });
}

export function bindSections(app: App): void {
  const { store, address, links, frames } = app;
  const { tour, turns } = app.config;
  const root = document.documentElement;
  /** How far down the reader had got in each section, and which of its panels was open. */
  const places = new Map<string | undefined, number>();
  const topics = new Map<string, string>();
  /** Where the tour goes on from. One that was seen to its end starts again. */
  let step = 1;
  store.subscribe(() => {
    const { settings, state } = store;
    if (settings.step > 0) step = turns[settings.step - 1][1] ? settings.step : 1;
    if (!state.own) topics.set(`${state.work.key} ${settings.section}`, settings.topic);
  });

  onAction("section", ({ dataset: { section, which } }) => {
    const { key } = store.state.own ?? store.state.work;
    if (section === root.dataset.section) scrollTo(0, Math.min(scrollY, top()));
    else if (section === "tour") address.present({ ...tour[step - 1], step });
    else enter(app, section as Section, which ?? topics.get(`${key} ${section}`) ?? "");
  });
  document.addEventListener("click", (event) => {
    const link = closest(event, 'a[href^="#v="]:not([target])');
    if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const { axis, bare } = store.settings;
    // A link to a new figure leads to the top of its controls.
    if (root.dataset.section === "models") places.clear();
    if (link.dataset.vocab) address.choose(link.dataset.vocab);
    else address.visit({ ...links.read(link.getAttribute("href") ?? "").settings, axis, bare });
  });

  let opened = false;
  frames.watch(
    () => [sectionOf(store.settings, store.offer), store.settings.step, store.offer],
    () => {
      const section = sectionOf(store.settings, store.offer);
      one(".welcome").hidden = store.settings.step !== 0 || store.offer.extent !== "sphere";
      for (const button of all(".masthead [data-action=section]"))
        button.ariaCurrent = button.dataset.section === section ? "page" : null;
      if (section !== root.dataset.section) {
        if (opened) places.set(root.dataset.section, scrollY);
        root.dataset.section = section;
        if (opened) scrollTo({ top: Math.max(places.get(section) ?? 0, top()), behavior: "instant" });
      }
      if (section === "tour") scrollTo({ top: top(), behavior: "instant" });
      opened = true;
    },
  );
  // The browser restores an entry's scroll position next, and by then its section must be showing.
  addEventListener("popstate", () => frames.flush());
}
