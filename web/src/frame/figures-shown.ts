/** Which figures and readouts are on the stage. Python computes only the parts that are in sight. */

import { type App, isWide } from "../app";
import type { FigureName } from "../declarations";
import { all, onAction, one } from "../dom/elements";
import type { PartName } from "../scene/parts";
import { isGuided, sectionOf } from "../state/staging";

export function bindFiguresShown(app: App): void {
  const { store, frames } = app;
  const stage = one(".stage");
  onAction("pick-figure", ({ dataset }) =>
    store.set({ figures: toggled(app.staged().figures, dataset.which as FigureName).join() }),
  );
  frames.watch(
    () => [app.staged(), store.offer, isGuided(store.settings), store.settings.section],
    () => {
      const [figures, readouts]: string[][] = [app.staged().figures, app.staged().readouts];
      const offered: string[] = store.offer.figures;
      stage.dataset.figures = figures.join(" ");
      stage.dataset.count = String(figures.length);
      stage.toggleAttribute("data-guided", isGuided(store.settings));
      for (const figure of all("figure[data-name]", stage))
        figure.hidden = !figures.includes(figure.dataset.name ?? "");
      one(".picker", stage).hidden = offered.length < 2 || isGuided(store.settings);
      for (const button of all(".picker button", stage)) {
        button.hidden = !offered.includes(button.dataset.which ?? "");
        button.ariaPressed = String(figures.includes(button.dataset.which ?? ""));
      }
      for (const tile of all(".strip > *", stage)) {
        const place = readouts.indexOf(tile.dataset.readout ?? "");
        tile.hidden = place < 0;
        tile.style.order = String(place);
      }
      const isModels = sectionOf(store.settings, store.offer) === "models";
      for (const row of all("[data-export-of]")) {
        const name = row.dataset.exportOf ?? "";
        row.hidden = isModels ? !name.startsWith("model") : !figures.includes(name);
      }
    },
  );
  // On a phone the stage covers the top of the column, and what is scrolled to must stop below it.
  new ResizeObserver(() =>
    document.documentElement.style.setProperty("--stage-height", `${stage.offsetHeight}px`),
  ).observe(stage);
  computeWhatIsShown(app);
}

/** A figure that is shown goes, unless it is the last. Another joins it, or takes the second's place. */
function toggled(shown: FigureName[], name: FigureName): FigureName[] {
  if (!isWide() && [name, ...shown].includes("path")) return [name];
  if (shown.includes(name)) return shown.length > 1 ? shown.filter((other) => other !== name) : shown;
  return name === "globe" ? [name, shown[shown.length - 1]] : [shown[0], name];
}

/** An element that is put away has no size, whatever the reason. */
function computeWhatIsShown({ scene }: App): void {
  const shown = new Set<HTMLElement>();
  const observer = new ResizeObserver((entries) => {
    for (const { target, contentRect } of entries)
      shown[contentRect.width ? "add" : "delete"](target as HTMLElement);
    scene.need([...shown].flatMap(({ dataset }) => (dataset.part ?? "").split(" ") as PartName[]));
  });
  for (const node of all("[data-part]")) observer.observe(node);
}
