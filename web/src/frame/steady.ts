/** Keeps the control that the reader last used where it is, when something above it changes its height. */

import type { App } from "../app";
import { closest } from "../dom/elements";

export function keepSteady({ frames }: App): void {
  let held: HTMLElement | null = null;
  for (const type of ["pointerdown", "keydown"])
    document.addEventListener(
      type,
      (event) => {
        held = closest(event, ":is(#controls, #type) :is(input, select, button)");
      },
      true,
    );
  frames.around((paint) => {
    const before = held?.getBoundingClientRect();
    paint();
    const after = held?.getBoundingClientRect();
    if (
      before?.height &&
      after?.height &&
      before.top > 0 &&
      before.top < innerHeight &&
      Math.abs(after.top - before.top) >= 1
    )
      scrollBy({ top: after.top - before.top, behavior: "instant" });
  });
}
