/** The key under the views. Its symbols are painted as the marks are, and its words are text. */

import type { App } from "../app";
import { element, fill, one } from "../dom/elements";
import { CanvasPainter } from "../draw/canvas-painter";
import { KEY_HEIGHT, type ViewKey, viewKeys } from "../figures/sphere/key";
import { isGuided } from "../state/staging";

/** A longer key shows only its first entries, which are those that the reader's settings have brought. */
const MOST_AT_ONCE = 4;

export function bindLegend(app: App): void {
  const { scene, store, frames } = app;
  const list = one(".legend");
  let [shown, isWhole] = ["", false];
  const more = element("button", { type: "button", class: "try" });
  const last = element("li", {}, more);
  more.addEventListener("click", () => {
    isWhole = !isWhole;
    frames.request();
  });
  /** Entries come and go during a drag, so each is painted only once. */
  const items = new Map<string, HTMLElement>();

  function item({ name, text, width, paint }: ViewKey): HTMLElement {
    const known = items.get(text);
    if (known) return known;
    const canvas = element("canvas", { "aria-hidden": "true" });
    canvas.style.aspectRatio = String(width / KEY_HEIGHT);
    // Fine enough for a lecture's large type.
    paint(
      new CanvasPainter(canvas, width, KEY_HEIGHT, 2 * Math.ceil(devicePixelRatio), app.theme.font),
      width / 2,
      KEY_HEIGHT / 2,
    );
    const made = element("li", { "data-key": name }, canvas, text);
    if (name !== "shading") items.set(text, made);
    return made;
  }

  frames.watch(
    () => {
      const { dots, eps, shade, token } = store.settings;
      const parts = (["fields", "naive", "states", "band", "inspection", "typed", "probe"] as const).map(
        (name) => scene.get(name),
      );
      return [...parts, dots, eps, shade, token, app.staged(), isWhole, scene.shown.snapshot];
    },
    () => {
      const keys = viewKeys(app, app.staged().figures);
      // A step or a phrase has chosen its marks, and may speak of any of them.
      const isLong = keys.length > MOST_AT_ONCE && !isGuided(store.settings);
      const listed = isLong && !isWhole ? keys.slice(0, MOST_AT_ONCE - 1) : keys;
      const words = [keys.length, ...listed.map(({ text }) => text)].join();
      if (words === shown) return;
      const hadFocus = document.activeElement === more;
      more.textContent = isWhole ? "fewer" : `${keys.length - listed.length} more`;
      fill(list, ...listed.map(item), isLong && last);
      if (hadFocus) more.focus({ preventScroll: true });
      shown = words;
    },
  );
}
