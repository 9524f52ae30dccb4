/** The essay's underlined phrases. Each is a link to a figure, so this marks the one that is shown, and offers the way back. */

import type { App } from "../app";
import { all, onAction, one } from "../dom/elements";
import { isGuided } from "../state/staging";

export function bindEssay({ store, address, frames }: App): void {
  const phrases = all("#essay [data-claim]");
  const current = () =>
    store.settings.section === "essay" && isGuided(store.settings) ? store.settings.topic : "";
  onAction("leave-phrase", () => address.go(store.returning({ section: "essay" })));
  frames.watch(
    () => [current()],
    () => {
      for (const phrase of phrases) phrase.ariaCurrent = phrase.dataset.claim === current() ? "true" : null;
      one(".borrowed").hidden = !current() || store.settings.step > 0;
    },
  );
}
