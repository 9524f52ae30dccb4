/** A section's panels, of which one is open at a time, and the parts of them that the subject offers. */

import { type App, offers } from "../app";
import { all, closest, onAction } from "../dom/elements";

export function bindTopics(app: App): void {
  const { store, frames } = app;
  onAction("topic", ({ dataset }) => store.set({ topic: dataset.which, figures: "" }));
  // A panel that a setting has opened must stay open while the reader takes that setting back.
  for (const type of ["input", "change", "click"])
    document.addEventListener(
      type,
      (event) => {
        const topic = closest(event, ".column [data-topic]")?.dataset.topic;
        const { topics, figures } = app.staged();
        if (topic && topic !== topics[0]?.name && topic !== store.settings.topic)
          store.restore({ topic, figures: figures.join() });
      },
      true,
    );
  frames.watch(
    () => [app.staged()],
    () => {
      const { topic, topics } = app.staged();
      for (const panel of all(".column [data-topic]")) panel.hidden = panel.dataset.topic !== topic;
      for (const tab of all("[data-action=topic]")) {
        tab.hidden = !topics.some(({ name }) => name === tab.dataset.which);
        tab.ariaExpanded = String(tab.dataset.which === topic);
      }
    },
  );
  frames.watch(
    () => [store.offer],
    () => {
      document.documentElement.dataset.extent = store.offer.extent;
      for (const node of all("[data-needs]")) node.hidden = !offers(app, node.dataset.needs ?? "");
      for (const node of all(".readings [data-reading]"))
        node.hidden = !store.offer.readings.includes(node.dataset.reading ?? "");
    },
  );
}
