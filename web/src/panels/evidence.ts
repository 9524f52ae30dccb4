/** The stage follows the reader: it shows the figures, key and readouts that the thing in use declares. */

import { type App, isExplained, letterHead } from "../app";
import type { Evidence, FigureName } from "../declarations";
import { all, closest, onAction, one } from "../dom/elements";

const declared = (node: HTMLElement): Evidence => JSON.parse(node.dataset.evidence ?? "");

export class Following {
  #evidence: Evidence;
  /** The reader's own choice of figures, which lasts until the evidence changes. */
  #picked: FigureName[] | undefined;
  #text: string | undefined;
  readonly #stage = one(".stage");

  constructor(readonly app: App) {
    this.#evidence = declared(this.#stage);
    for (const type of ["pointerdown", "focusin", "input", "change"]) {
      document.addEventListener(
        type,
        (event) => {
          const node = closest(event, ":is(#controls, #type) [data-evidence]");
          if (node && !closest(event, ".exports")) this.follow(node);
        },
        true,
      );
    }
    onAction("pick-figure", ({ dataset }) => this.#pick(dataset.which as FigureName));
  }

  get keys(): Evidence["keys"] {
    return this.#evidence.keys;
  }

  /** Shows what a node's `data-evidence` asks for. The stage's own is the plain arrangement. */
  follow(node: HTMLElement = this.#stage): void {
    if (node.dataset.evidence === this.#text) return;
    [this.#text, this.#evidence, this.#picked] = [node.dataset.evidence, declared(node), undefined];
    this.#stage.dataset.large = "";
    this.app.frames.request();
  }

  /** Shows these readouts alone, for an embedded view. */
  showOnly(readouts: string[]): void {
    [this.#text, this.#evidence] = [undefined, { ...this.#evidence, readouts, lettered: readouts }];
    this.app.frames.request();
  }

  #pick(name: FigureName): void {
    const [first, second] = this.#picked ?? this.#evidence.figures;
    if (name !== first && name !== second) this.#picked = name === "globe" ? [name, second] : [first, name];
    this.#stage.dataset.large = "";
    this.app.frames.request();
  }

  inputs(): unknown[] {
    return [this.#evidence, this.#picked, letterHead(this.app), isExplained(this.app)];
  }

  arrange(): void {
    const stage = this.#stage;
    const figures: string[] = this.#picked ?? this.#evidence.figures;
    const pair = figures.slice(0, 2);
    stage.dataset.figures = figures.join(" ");
    stage.toggleAttribute("data-plain", (this.#text ?? stage.dataset.evidence) === stage.dataset.evidence);
    for (const figure of all("figure[data-name]", stage))
      figure.classList.toggle("wanted", pair.includes(figure.dataset.name ?? ""));
    for (const button of all(".picker button", stage))
      button.ariaPressed = String(pair.includes(button.dataset.which ?? ""));
    const tiles = new Map(all(".strip > *", stage).map((tile) => [tile.dataset.readout, tile]));
    for (const tile of tiles.values()) tile.hidden = true;
    const isText = isExplained(this.app) && stage.hasAttribute("data-plain");
    const { readouts, lettered } = isText ? declared(one("#passage")) : this.#evidence;
    for (const [place, name] of (letterHead(this.app) ? lettered : readouts).entries()) {
      const tile = tiles.get(name);
      if (!tile) continue;
      tile.hidden = false;
      tile.style.order = String(place);
    }
  }
}
