/** Work belongs to its subject, and is there when the reader comes back. */

import { expect, test } from "vitest";
import { config, pageState, schema, slice } from "../support/page";

const demo = (name) => config.demos.find((each) => each.name === name).settings;
const phrase = (store, topic) =>
  store.replace({ ...schema.defaults, section: "essay", step: -1, topic, shift: 3 });

test("Back to one demo brings its own history, and never the other's", () => {
  const { store } = pageState();
  for (const edits of ["r1", "r1;r2"]) store.set({ edits });
  const first = store.state;
  store.open(store.choosing(demo("wide")));
  expect([store.settings.edits, store.canUndo]).toEqual(["", false]);
  store.set({ edits: "r9" });
  store.open(first);
  store.undo();
  expect(store.settings.edits).toBe("r1");
  store.redo();
  expect([store.settings.edits, store.canRedo]).toEqual(["r1;r2", false]);
});

test("a demo that is chosen again has the reader's changes", () => {
  const { store } = pageState();
  store.set({ sigma: 0.4, edits: "r1" });
  store.open(store.choosing(demo("wide")));
  store.open(store.choosing(demo("mild")));
  expect(store.settings).toMatchObject({ sigma: 0.4, edits: "r1" });
});

test.each([
  ["a list", (store, vocab) => store.open(store.choosing({ vocab }))],
  ["a script", (store, vocab) => store.set({ vocab })],
])("each subject keeps its settings, text, edits and undo when chosen by %s", (_, choose) => {
  const { store } = pageState({ vocab: "letters/4" });
  store.set({ text: "mine", beta: 3, edits: "r4" });
  const letters = store.settings;
  choose(store, slice.name);
  store.set({ edits: "r7", beta: 9 });
  choose(store, "letters/4");
  expect(store.settings).toEqual(letters);
  store.undo();
  expect([store.settings.vocab, store.settings.edits, store.canUndo]).toEqual(["letters/4", "", false]);
  choose(store, slice.name);
  expect(store.settings).toMatchObject({ edits: "r7", beta: 9 });
});

test("the two heads share the text, and each keeps its edits", () => {
  const { store } = pageState({ vocab: "letters/4" });
  store.set({ text: "one", edits: "m3:0,0,2" });
  store.open(store.choosing({ vocab: "letters/wide" }));
  expect(store.settings).toMatchObject({ text: "one", edits: "" });
  store.set({ text: "two" });
  store.open(store.choosing({ vocab: "letters/4" }));
  expect(store.settings).toMatchObject({ text: "two", edits: "m3:0,0,2" });
});

test("drawing a sample is no edit of the letter model", () => {
  const { store } = pageState({ vocab: "letters/4" });
  store.set({ edits: "r4" });
  store.set({ seed: 2 });
  store.undo();
  expect(store.settings).toMatchObject({ edits: "", seed: 2 });
});

test("an edit, and its undoing, are of the final weights", () => {
  const { store } = pageState({ vocab: "letters/4", snapshot: 3 });
  store.set({ edits: "r4" });
  expect(store.settings.snapshot).toBe(-1);
  store.set({ snapshot: 5 });
  store.undo();
  expect(store.settings).toMatchObject({ edits: "", snapshot: -1 });
});

test("the essay and the tour return the reader's figure, however they follow each other", () => {
  const { store } = pageState({ step: -1 });
  store.set({ edits: "r1" });
  const own = store.settings;
  phrase(store, "small_shift");
  store.set({ edits: "r5" });
  store.replace(store.afresh({ ...config.tour[1], step: 2 }));
  phrase(store, "large_shift");
  store.open(store.returning({ section: "controls" }));
  expect(store.settings).toEqual(own);
  store.undo();
  expect([store.settings.edits, store.canUndo]).toEqual(["", false]);
});

test("taking over the essay's figure leaves the work on a demo alone", () => {
  const { store } = pageState();
  store.set({ edits: "r1" });
  phrase(store, "small_shift");
  store.open(store.adopting());
  expect(store.settings).toMatchObject({ shift: 3, section: "controls", edits: "" });
  store.open(store.choosing(demo("mild")));
  expect(store.settings).toMatchObject({ shift: 0, edits: "r1" });
});
