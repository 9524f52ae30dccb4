/** The guided tour. Its steps are ordinary links, so this shows the card that `step` names, and the ways out. */

import type { App } from "../app";
import { all, closest, onAction, one } from "../dom/elements";
import { arrange } from "./arrangement";

const STEPS: Record<string, number> = {
  PageDown: 1,
  ArrowRight: 1,
  ArrowDown: 1,
  PageUp: -1,
  ArrowLeft: -1,
  ArrowUp: -1,
};
/** A lecture's figures are magnified as if the screen were this high. */
const LECTURE_HEIGHT = 540;

export function bindTour(app: App): void {
  const { store, address, frames, config } = app;
  const tour = one("#tour");

  onAction("leave-tour", () => address.go(store.returning({})));
  onAction("explore", () => address.go(store.adopting()));
  document.addEventListener("keydown", (event) => {
    const { step, embed } = store.settings;
    if (step <= 0 || embed !== "off" || !STEPS[event.key]) return;
    if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey || event.defaultPrevented) return;
    // A slider needs its arrows, but a clicker must still work after one has been used.
    if (event.key.startsWith("Arrow") && closest(event, "input, select, textarea")) return;
    event.preventDefault();
    const next = config.turns[step - 1][Number(STEPS[event.key] > 0)];
    if (next) address.present({ ...config.tour[next - 1], step: next });
  });

  let held = false;
  store.subscribe(() => {
    held = Boolean(document.activeElement?.closest("#tour, .welcome"));
  });
  frames.watch(
    () => [store.settings.step],
    () => {
      const cards = all("[data-step]", tour);
      const current = cards.find((card) => card.dataset.step === String(store.settings.step));
      const changed = current?.hidden;
      for (const card of cards) card.hidden = card !== current;
      if (!current) setLecture(app, false);
      // The link that was followed has just been hidden, so its successor takes the keyboard.
      if (changed && held) one(".next", current).focus({ preventScroll: true });
    },
  );

  const { dataset } = document.documentElement;
  onAction("lecture", () => setLecture(app, !dataset.magnified));
  document.addEventListener("fullscreenchange", () => document.fullscreenElement || setLecture(app, false));
  addEventListener("resize", () => dataset.magnified && magnify());
}

function magnify(): void {
  const times = Math.min(innerHeight, 0.6 * innerWidth) / LECTURE_HEIGHT;
  document.documentElement.dataset.magnified = String(Math.max(times, 1));
}

/** Large type, on the full screen where the browser allows that. */
function setLecture({ frames }: App, on: boolean): void {
  const root = document.documentElement;
  if (on === Boolean(root.dataset.magnified)) return;
  one("[data-action=lecture]").textContent = on ? "Exit full screen" : "Full screen";
  if (on) {
    magnify();
    root.requestFullscreen?.().catch(console.warn);
  } else {
    delete root.dataset.magnified;
    if (document.fullscreenElement) document.exitFullscreen();
  }
  arrange(root);
  frames.request();
}
