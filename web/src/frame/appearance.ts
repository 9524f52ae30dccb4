/** Light and dark. The choice is the reader's own, so it stays in the browser and out of links. */

import type { App } from "../app";
import { onAction } from "../dom/elements";
import { readTheme } from "../draw/theme";

const KEY = "tokenfields-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

export function restoreTheme(): void {
  try {
    document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "";
  } catch {
    // Without storage, the system's preference decides.
  }
}

export function bindAppearance(app: App): void {
  const { dataset } = document.documentElement;
  const repaint = () => {
    app.theme = readTheme();
    app.frames.request();
  };
  system.addEventListener("change", repaint);
  // Browser zoom, or a move to another screen, changes the pixel density.
  addEventListener("resize", () => app.frames.request());
  onAction("theme", () => {
    dataset.theme = (dataset.theme ? dataset.theme === "dark" : system.matches) ? "light" : "dark";
    repaint();
    try {
      localStorage.setItem(KEY, dataset.theme);
    } catch {
      // The choice then lasts as long as the page.
    }
  });
}
