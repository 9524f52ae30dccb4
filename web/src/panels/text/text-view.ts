/** A text that reads as running text, in which each token stands for the position that chooses it. */

import type { Run, Turn } from "../../declarations";
import { all, type Child, closest, element } from "../../dom/elements";
import { clamp } from "../../format";

/** How a position's token is shown. */
export interface TokenLook {
  /** The strength of its colour, from 0 to 1. */
  share: number;
  title: string;
  /** Whether the model wrote it. */
  isWritten: boolean;
}

export class TextView {
  /** The elements of each position. A token that ends one character and starts another has several. */
  #nodes: HTMLElement[][] = [];
  #at = -1;

  /**
   * `host` is a listbox with an id. `choose` hears of each position that the reader asks for, and `chosen`
   * gives the latest, which can be ahead of the one that is marked.
   */
  constructor(
    readonly host: HTMLElement,
    readonly choose: (at: number) => void,
    readonly chosen: () => number,
  ) {
    new ResizeObserver(() => this.#reveal()).observe(host);
    host.addEventListener("click", (event) => {
      const at = closest(event, "[data-at]")?.dataset.at;
      if (at) choose(Number(at));
    });
    host.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
      if (step === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.step(step);
    });
  }

  /** `looks` has an entry for each position. */
  show(turns: Turn[], looks: TokenLook[]): void {
    this.host.removeAttribute("aria-activedescendant");
    this.host.replaceChildren(...turns.map(turnElement));
    this.#nodes = looks.map(() => []);
    for (const node of all("[data-at]", this.host)) this.#nodes[Number(node.dataset.at)].push(node);
    for (const [at, { share, title, isWritten }] of looks.entries()) {
      for (const node of this.#nodes[at]) {
        node.style.setProperty("--share", String(share));
        node.classList.toggle("own", isWritten);
        node.title = title;
      }
      const option = this.#option(at);
      if (option) Object.assign(option, { role: "option", id: `${this.host.id}-${at}` });
    }
  }

  /** Marks a position's token, and scrolls the text no further than it takes to show it. */
  select(at: number): void {
    const { host } = this;
    for (const node of this.#nodes[this.#at] ?? []) node.classList.remove("chosen");
    this.#option(this.#at)?.removeAttribute("aria-selected");
    this.#at = at;
    const option = this.#option(at);
    if (!option) return;
    for (const node of this.#nodes[at]) node.classList.add("chosen");
    option.ariaSelected = "true";
    host.setAttribute("aria-activedescendant", option.id);
    this.#reveal();
  }

  #reveal(): void {
    const { host } = this;
    const line = this.#option(this.#at)?.getClientRects()[0];
    if (!line) return;
    // The line before it stays in sight, and so does the edge of the next.
    const top = line.top - host.getBoundingClientRect().top + host.scrollTop;
    const least = top + 2 * line.height - host.clientHeight;
    host.scrollTop = clamp(host.scrollTop, least, Math.max(least, top - 2 * line.height));
  }

  /** Asks for the position that is this many tokens further on. */
  step(tokens: number): void {
    if (!this.#nodes.length) return;
    this.choose(clamp(this.chosen() + tokens, 0, this.#nodes.length - 1));
  }

  /** The one element that stands for a position in the list: its first that is more than a space. */
  #option(at: number): HTMLElement | undefined {
    const nodes = this.#nodes[at] ?? [];
    return nodes.find((node) => node.textContent !== " ") ?? nodes[0];
  }
}

function turnElement({ role, runs }: Turn): HTMLElement {
  const words = element("div", { class: "words" }, ...runs.flatMap(runNodes));
  if (!role) return words;
  const heading = element("b", { class: "role", "aria-hidden": "true" }, role);
  return element("div", { class: "turn", role: "group", "aria-label": role }, heading, words);
}

/** The space before a word stays outside its token, which sets words apart and lets a line break there. */
function runNodes(run: Run): Child[] {
  const isSpaced = run.positions.length === 1 && /^ \S/.test(run.text);
  return isSpaced ? [" ", runElement({ ...run, text: run.text.slice(1) })] : [runElement(run)];
}

function runElement({ text, positions, kind }: Run): HTMLElement {
  if (positions.length > 1) {
    // The character is written once, over a stripe for each of its tokens.
    const stripes = positions.map((at, part) =>
      element("span", { "data-at": at, "aria-label": `Part ${part + 1} of ${positions.length} of ${text}` }),
    );
    return element(
      "span",
      { class: `shared ${kind}` },
      element("span", { class: "stripes" }, ...stripes),
      text,
    );
  }
  const place = positions.length ? { "data-at": positions[0] } : undefined;
  return element("span", { class: kind, ...place }, ...withLineBreaks(text));
}

/** A line break gets a sign, so that there is something to point at. */
function withLineBreaks(text: string): Child[] {
  return text.split("\n").flatMap((line, index) => (index ? [element("i"), `\n${line}`] : [line]));
}
