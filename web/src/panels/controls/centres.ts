/** The list of cluster centres: the keyboard's way to what the pointer does by dragging. */

import { type App, probePlace } from "../../app";
import { all, element, enable, onAction, one, show } from "../../dom/elements";
import { warn, withdraw } from "../../dom/messages";
import { angleProblem } from "../../state/schema";

export function bindCentres(app: App): void {
  const { schema, store, frames } = app;
  const inputs = () => all<HTMLInputElement>("[data-out=centres] input");

  function write(): void {
    const { centres } = store.settings;
    if (inputs().length !== 2 * centres.length) {
      const field = (label: string) => element("input", { type: "number", step: "any", "aria-label": label });
      const row = (number: number) =>
        element(
          "span",
          { class: "centre" },
          element("b", {}, String(number)),
          field(`Centre ${number} longitude`),
          field(`Centre ${number} latitude`),
        );
      show("centres", ...centres.map((_, index) => row(index + 1)));
    }
    for (const [index, input] of inputs().entries()) input.value = String(centres[index >> 1][index & 1]);
    enable("add-centre", centres.length < schema.rules.centres.high);
    enable("remove-centre", centres.length > 1);
  }

  one("[data-out=centres]").addEventListener("change", () => {
    const values = inputs().map((input) => input.value);
    const { valid } = schema.check([
      ["centres", store.settings.centres.map((_, k) => values.slice(2 * k, 2 * k + 2))],
    ]);
    const [problem] = inputs().flatMap(
      (input, index) => angleProblem(input.getAttribute("aria-label") ?? "", index & 1, input.value) ?? [],
    );
    if (problem) warn("control", problem);
    else withdraw("control");
    store.set(valid);
    write();
  });
  onAction("add-centre", () => store.set({ centres: [...store.settings.centres, probePlace(app)] }));
  onAction("remove-centre", () => store.set({ centres: store.settings.centres.slice(0, -1) }));
  frames.watch(() => [store.settings.centres], write);
  frames.watch(
    () => [store.settings.states],
    () => {
      document.documentElement.dataset.states = store.settings.states;
    },
  );
}
