/** A token's name as a button, anywhere in the page. Pointing at one highlights the token everywhere. */

import { type App, hover, labelOf, selecting } from "../app";
import { all, type Child, closest, element } from "../dom/elements";
import { count, shortened } from "../format";

export function chip(app: App, token: number): HTMLElement {
  const [fields, label] = [app.scene.get("fields"), labelOf(app, token)];
  const state = fields?.pruned[token]
    ? "pruned"
    : fields?.area[token]
      ? ""
      : app.scene.offer.extent === "slice"
        ? "elsewhere"
        : "unreachable";
  const swatch = element("i", { class: `swatch ${state}` });
  if (fields && !state) swatch.style.background = app.config.palette[fields.colour[token]];
  const button = element(
    "button",
    { type: "button", class: "token", "data-token": token, title: `${label} (id ${token})` },
    swatch,
    element("bdi", {}, shortened(label, 22)),
  );
  mark(app, button);
  return button;
}

/** The first few items with spaces between them, and how many more there are. */
export function some<Item>(items: Item[], most: number, render: (item: Item) => Child): Child[] {
  const shown = items.slice(0, most).flatMap((item) => [render(item), " "]);
  return items.length > most ? [...shown, `and ${count(items.length - most)} more`] : shown;
}

export function weighted(app: App, token: number, weight: string): HTMLElement {
  return element("span", { class: "weighted" }, chip(app, token), weight);
}

function mark({ hovered, store }: App, button: HTMLElement): void {
  const token = Number(button.dataset.token);
  button.classList.toggle("hovered", token === hovered);
  button.setAttribute("aria-pressed", String(token === store.settings.token));
}

export function linkTokens(app: App): void {
  const tokenOf = (event: Event) => {
    const button =
      closest(event, "[data-token]") ?? closest(event, "tr")?.querySelector<HTMLElement>("[data-token]");
    return button ? Number(button.dataset.token) : undefined;
  };
  for (const type of ["pointerover", "focusin"]) {
    document.addEventListener(type, (event) => {
      if (!closest(event, "[data-view], [data-figure]")) hover(app, tokenOf(event) ?? -1);
    });
  }
  document.addEventListener("click", (event) => {
    const token = tokenOf(event);
    if (token !== undefined) app.store.set(selecting(app, token));
  });
  app.frames.watch(
    () => [app.hovered, app.store.settings.token],
    () => {
      for (const button of all("[data-token]")) mark(app, button);
    },
  );
}
