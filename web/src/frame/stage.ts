/** What surrounds the views: the zoom buttons, and what Python's state means for the picture. */

import { type App, probePlace, stateView } from "../app";
import { onAction, show } from "../dom/elements";
import { limitedZoom } from "../figures/turning";
import { CORE, PICTURE } from "../scene/parts";

const STATUS = {
  loading: "Python is starting…",
  ready: "Python ready",
  failed: "Python is not running",
};

export function bindStage(app: App): void {
  const { store, scene, frames, engine, library } = app;

  onAction("zoom", (button) =>
    store.set({ zoom: limitedZoom(app.schema, store.settings.zoom * Number(button.dataset.factor)) }),
  );
  onAction("centre-probe", () => store.set({ view: probePlace(app) }));
  onAction("reset-view", () => {
    const { view, zoom } = stateView(app) ?? library.usual(store.settings);
    store.set({ view, zoom });
  });
  let hasShown = false;
  /** Until its picture is there, a link or a vocabulary shows nothing, and never another's fields. */
  function isAbsent(): boolean {
    hasShown ||= CORE.every((name) => scene.isCurrent(name)) || scene.shown !== app.schema.defaults;
    return !hasShown || scene.isBlank;
  }
  frames.watch(
    () => [
      engine.state,
      PICTURE.every((name) => scene.isCurrent(name)),
      isAbsent(),
      library.lacks(store.settings),
      library.isLive(store.settings),
      scene.share,
    ],
    () => {
      const [absent, behind] = [isAbsent(), !PICTURE.every((name) => scene.isCurrent(name))];
      document.documentElement.toggleAttribute("data-absent", absent);
      show("engine", STATUS[engine.state]);
      const words = {
        loading: absent
          ? "Python is starting, and will draw this figure in a moment."
          : "Python is starting. Your change applies as soon as it has.",
        ready:
          absent && library.lacks(store.settings)
            ? `This figure needs ${library.isLive(store.settings) ? "a model" : "its vocabulary’s file"}.`
            : scene.share !== null
              ? `The model is reading: ${Math.round(100 * scene.share)}%`
              : absent && "Computing the fields…",
        failed: `This ${absent ? "figure" : "change"} needs Python. Choose a demo to go on.`,
      };
      show("waiting", behind && words[engine.state]);
    },
  );
}
