import { expect, test, vi } from "vitest";
import { pageState, schema, slice } from "../support/page";

test("listeners hear of each real change once, and unchanged values keep their identity", () => {
  const { store } = pageState();
  const [before, listener] = [store.settings, vi.fn()];
  store.subscribe(listener);
  store.set({ beta: before.beta, probe: [...before.probe] });
  expect(listener).not.toHaveBeenCalled();
  expect(store.settings).toBe(before);
  store.set({ beta: 1, sigma: 1, probe: [...before.probe] });
  expect(listener).toHaveBeenCalledOnce();
  expect(store.settings.probe).toBe(before.probe);
  expect(before).toEqual(schema.defaults);
});

test.each([
  ["a new centre levels the view", { roll: 20 }, { view: [1, 2] }, { roll: 0 }],
  ["unless a roll comes with it", { roll: 20 }, { view: [1, 2], roll: 5 }, {}],
  ["a new seed drops the edits", { edits: "r1" }, { seed: 2 }, { edits: "" }],
  ["so does a new layout", { edits: "r1" }, { layout: "even" }, { edits: "" }],
  ["the same seed does not", { edits: "r1" }, { seed: 1 }, {}],
  ["nor does the seed of another vocabulary", { vocab: slice.name, edits: "r1" }, { seed: 2 }, {}],
  ["a smaller N drops lost tokens", { edits: "r1;r9", token: 5 }, { n: 5 }, { edits: "r1", token: -1 }],
  ["and keeps the selection otherwise", { token: 4 }, { n: 5 }, {}],
  ["a larger N deselects an added token", { edits: "a:0,0,1", token: 64 }, { n: 70 }, { token: -1 }],
])("%s", (_, opening, changes, consequences) => {
  const { store } = pageState(opening);
  const before = store.settings;
  store.set(changes);
  expect(store.settings).toEqual({ ...before, ...changes, ...consequences });
});

test("another vocabulary brings its own defaults, and drops what named the old one's tokens", () => {
  const { store } = pageState({ beta: 9, shade: "blend", edits: "r1", token: 3, data: "abc" });
  store.set({ vocab: slice.name });
  expect(store.settings).toEqual({
    ...schema.defaults,
    ...slice.defaults,
    vocab: slice.name,
    shade: "blend",
  });
  store.set({ vocab: "toy" });
  expect(store.settings).toEqual({ ...schema.defaults, shade: "blend" });
});

test("a fresh figure keeps the page's arrangement and ends a tour", () => {
  const arrangement = { embed: "map", controls: "beta", axis: "log" };
  const { store } = pageState({ ...arrangement, step: 3, beta: 9, edits: "r1" });
  expect(store.afresh({ sigma: 1 })).toEqual({ ...schema.defaults, ...arrangement, step: -1, sigma: 1 });
});

test("a fresh figure leaves a tour that has not begun on offer", () => {
  const { store, library } = pageState();
  expect(store.afresh({ vocab: slice.name })).toEqual(library.defaultsFor(slice.name));
});

const AWAY = { vocab: "letters/4", text: "abc", at: 1, probe: [1, 2], snapshot: 3 };
const BACK = { probe: schema.defaults.probe, snapshot: -1 };

test.each([
  ["typing puts the probe on the last letter", { text: "a" }, { ...BACK, at: -1 }],
  ["unless a position comes with it", { text: "ab", at: 0 }, BACK],
  ["the same position brings the probe back", { at: 1 }, BACK],
  ["another setting leaves it", { beta: 3 }, {}],
])("%s", (_, changes, consequences) => {
  const { store } = pageState(AWAY);
  const before = store.settings;
  store.set(changes);
  expect(store.settings).toEqual({ ...before, ...changes, ...consequences });
});

test("the other head keeps the text and its position, and the toy keeps nothing of either", () => {
  const { store, library } = pageState(AWAY);
  store.set({ vocab: "letters/wide" });
  expect(store.settings).toEqual({ ...library.defaultsFor("letters/wide"), text: "abc", at: 1 });
  store.set({ vocab: "letters/4" });
  expect(store.settings).toMatchObject(AWAY);
  expect(store.afresh({})).toEqual(schema.defaults);
  store.set({ snapshot: -1, probe: schema.defaults.probe });
  store.set({ vocab: "toy" });
  expect(store.settings).toEqual(schema.defaults);
});
