/** The text as the letter model reads it: each letter, what was expected in its place, and the chance that it had. */

import type { App } from "../../app";
import type { TypedPart } from "../../declarations";
import { one } from "../../dom/elements";
import { clamp, letterSign, percent } from "../../format";
import { type Cell, Strip } from "./strip";

const brief = (chance: number): string =>
  chance === 0 ? "0" : chance < 0.005 ? "<1" : String(Math.min(Math.round(100 * chance), 99));

const named = (letter: string): string => (letter === " " ? "a space" : `“${letter}”`);

/** The last has no letter, only what is expected next. */
function cellsOf({ text, expected, chances }: TypedPart, alphabet: string[]): Cell[] {
  return [...text, ""].map((letter, place) => {
    const [guess, chance] = [alphabet[expected[place]], chances[place] ?? 0];
    return {
      words: [letterSign(letter || "…"), letterSign(guess), letter && brief(chance)],
      title:
        letter && `It expected ${named(guess)}, and gave ${named(letter)} a chance of ${percent(chance)}.`,
      isRight: guess === letter,
      share: chance,
      at: letter ? place : undefined,
    };
  });
}

export function bindTextStrip({ config, scene, store, frames }: App): void {
  const host = one("#letters");
  const strip = new Strip(
    host,
    "letter",
    () => {
      const last = (scene.get("typed")?.chances.length ?? 0) - 1;
      return [store.settings.at < 0 ? last : store.settings.at, last];
    },
    (at, last) => scene.shown.text === store.settings.text && store.set({ at: at === last ? -1 : at }),
  );

  /** Scrolls no further than it takes to show a letter between its neighbours. */
  function reveal(place: number): void {
    const width = host.firstElementChild?.getBoundingClientRect().width ?? 0;
    host.scrollLeft = clamp(host.scrollLeft, (place + 2) * width - host.clientWidth, (place - 1) * width);
  }

  new ResizeObserver(() => reveal(scene.get("typed")?.at ?? 0)).observe(host);
  frames.watch(
    () => [scene.get("typed")],
    () => {
      const typed = scene.get("typed");
      if (!typed) return;
      strip.show(cellsOf(typed, [...config.letters.alphabet]));
      strip.select(typed.at);
      reveal(typed.at);
    },
  );
}
