import { expect, test } from "vitest";
import { staging } from "../../src/state/staging";
import { config, pageState, slice } from "../support/page";

function staged(values) {
  const { store, library } = pageState(values);
  return staging(config, store.offer, store.settings, library.usual(store.settings));
}

test("the first step of the tour is the globe and its probe", () => {
  expect(staged({ step: 1 })).toMatchObject({ figures: ["globe"], marks: ["probe"], gestures: [] });
});

test("a step's marks do not depend on what else its settings make", () => {
  expect(staged({ ...config.tour[6], step: 7 }).marks).toEqual(["former"]);
});

test("a link opens the panel of what it changes, and keeps the views that it framed", () => {
  expect(staged({ shift: 1, prune: 0.5 })).toMatchObject({ topic: "pruning", figures: ["globe", "map"] });
  expect(staged({ prune: 0.5, topic: "pruning" }).figures).toEqual(["map", "loss"]);
});

test("the cone is drawn once it has been asked for", () => {
  const cases = [{}, { eps: 9 }, { topic: "brittleness" }, { eps: 9, bare: true }];
  expect(cases.map((values) => staged(values).marks.includes("cone"))).toEqual([false, true, true, false]);
});

test.each(config.topics.controls.map(({ name }) => name))(
  "a slice shows only its globe under %s",
  (topic) => {
    const { figures, marks, readouts } = staged({ vocab: slice.name, topic, figures: "hull,chart" });
    expect(figures).toEqual(["globe"]);
    expect(marks).not.toContain("unreachable");
    expect(readouts.length).toBeGreaterThan(0);
    expect(readouts).not.toContain("largest");
  },
);

test("a released embed keeps its view, whatever the subject offers", () => {
  expect(staged({ vocab: slice.name, embed: "map" }).figures).toEqual(["map"]);
  expect(staged({ embed: "chart", controls: "shift" }).figures).toEqual(["chart", "lengths"]);
});

test.each(["constructor", "absent"])("an unknown panel or phrase, %s, is the plain view", (topic) => {
  for (const section of ["controls", "essay"])
    expect(staged({ section, topic }).figures).toEqual(["globe", "map"]);
});
