/** A text as a row of cells, each with a token, what was expected in its place, and a number. One is chosen. */

import { closest, element } from "../../dom/elements";

export interface Cell {
  words: [token: string, expected: string, figure: string];
  title: string;
  /** Whether the token is the one that was expected. */
  isRight: boolean;
  /** From 0 to 1, for the style sheet. */
  share: number;
  /** The position that choosing it leads to. Without one, it cannot be chosen. */
  at: number | undefined;
}

export class Strip {
  /** What each cell shows. A keystroke at the end of a long text then rewrites only two. */
  readonly #shown: string[] = [];

  /** `now` gives the current position and the last. `choose` hears of those from 0 to the last. */
  constructor(
    readonly host: HTMLElement,
    readonly prefix: string,
    now: () => [at: number, last: number],
    choose: (at: number, last: number) => void,
  ) {
    const move = (at: number, last: number) => last >= 0 && choose(Math.min(Math.max(at, 0), last), last);
    host.addEventListener("click", (event) => {
      const at = closest(event, "[data-at]")?.dataset.at;
      if (at) move(Number(at), now()[1]);
    });
    host.addEventListener("keydown", (event) => {
      const [at, last] = now();
      const place = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
      if (place === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      move(place, last);
    });
  }

  show(cells: Cell[]): void {
    const { host } = this;
    for (const _ of this.#shown.splice(cells.length)) host.lastChild?.remove();
    for (const [place, cell] of cells.entries()) {
      const key = `${cell.title} ${cell.words} ${cell.at} ${Math.round(1e6 * cell.share)}`;
      if (place >= this.#shown.length)
        host.append(
          element("span", { id: `${this.prefix}-${place}` }, element("b"), element("i"), element("small")),
        );
      if (this.#shown[place] !== key) write(host.children[place] as HTMLElement, cell);
      this.#shown[place] = key;
    }
  }

  /** Returns the position's cell, if it has one. */
  select(at: number): HTMLElement | null {
    const { host } = this;
    host.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const current = host.querySelector<HTMLElement>(`[data-at="${at}"]`);
    current?.setAttribute("aria-selected", "true");
    if (current) host.setAttribute("aria-activedescendant", current.id);
    else host.removeAttribute("aria-activedescendant");
    return current;
  }
}

function write(node: HTMLElement, { words, title, isRight, share, at }: Cell): void {
  for (const [row, text] of words.entries()) node.children[row].textContent = text;
  node.classList.toggle("right", isRight);
  node.style.setProperty("--share", String(share));
  [node.role, node.ariaHidden] = at === undefined ? [null, "true"] : ["option", null];
  node.title = title;
  if (at === undefined) delete node.dataset.at;
  else node.dataset.at = String(at);
}
