import { expect, test } from "vitest";
import { paintPlane } from "../src/figures/path/plane";
import { facing } from "../src/figures/path/steps";
import { drawing, seeds } from "./support/random";

const LETTER = 6;

/** The arrows and their plain names, as they are painted for a random path of six layers. */
function painted(seed) {
  const draw = drawing(seed);
  const push = () => (draw.below(2000) / 1000 - 1) ** 3;
  const steps = seeds(12).map((k) => ({ part: "attention", layer: k, push: [push(), push()] }));
  const titles = steps.map(() => "step");
  const view = {
    names: ["a", "b", "c"],
    colours: [0, 1, 2],
    steps,
    titles,
    leads: [0, 0],
    answers: ["", ""],
  };
  const [arrows, names] = [[], []];
  const painter = {
    measure: (text) => LETTER * text.length,
    text: (text, x, y, { bold }) => text.startsWith("attention") && !bold && names.push({ text, x, y }),
    draw(shape, { title }) {
      const points = [];
      const add = (...point) => points.push(point);
      if (title !== "step") return;
      shape({ moveTo: add, lineTo: add });
      arrows.push(points);
    },
  };
  paintPlane(painter, {}, [], facing(view, false), { left: 0, top: 0, right: 460, bottom: 420 });
  return { arrows, names };
}

test("no arrow of a path runs through a name", () => {
  const pictures = seeds(40).map(painted);
  expect(pictures.flatMap(({ names }) => names).length).toBeGreaterThan(40);
  for (const { arrows, names } of pictures)
    for (const { text, x, y } of names) {
      const crosses = ([[x0, y0], [x1, y1]]) =>
        seeds(1001).some(
          (k) =>
            Math.abs(x0 + (k / 1000) * (x1 - x0) - x) < (LETTER * text.length) / 2 &&
            Math.abs(y0 + (k / 1000) * (y1 - y0) - y) < 5,
        );
      expect(arrows.filter(crosses)).toEqual([]);
    }
});
