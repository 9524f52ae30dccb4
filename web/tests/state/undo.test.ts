import { expect, test } from "vitest";
import { added, marked, moved } from "../../src/state/edits";
import { pageState, slice } from "../support/page";
import { drawing, seeds } from "../support/random";

test("only edits make history, and undoing one leaves other settings as they are", () => {
  const { store } = pageState();
  store.set({ beta: 2, n: 30, seed: 5 });
  expect(store.canUndo).toBe(false);
  store.set({ edits: "r1" });
  store.set({ beta: 3 });
  store.undo();
  expect(store.settings).toMatchObject({ edits: "", beta: 3, n: 30 });
  expect([store.canUndo, store.canRedo]).toEqual([false, true]);
});

test("with nothing to undo or redo, nothing changes", () => {
  const { store } = pageState({ edits: "r1" });
  const before = store.settings;
  store.undo();
  store.redo();
  expect(store.settings).toBe(before);
  expect([store.canUndo, store.canRedo]).toEqual([false, false]);
});

test("a new edit ends what could be redone", () => {
  const { store } = pageState();
  store.set({ edits: "r1" });
  store.undo();
  store.set({ edits: "r2" });
  expect(store.canRedo).toBe(false);
});

test("each gesture undoes as one", () => {
  const { store } = pageState();
  for (const scale of [1, 2, 3]) store.set({ edits: `m1:0,0,${scale}` }, "first drag");
  for (const scale of [4, 5]) store.set({ edits: `m1:0,0,${scale}` }, "second drag");
  store.undo();
  expect(store.settings.edits).toBe("m1:0,0,3");
  store.undo();
  expect([store.settings.edits, store.canUndo]).toEqual(["", false]);
});

test("an undo ends a gesture", () => {
  const { store } = pageState();
  store.set({ edits: "r1" });
  store.set({ edits: "r1;r2" }, "slider");
  store.undo();
  store.set({ edits: "r1;r3" }, "slider");
  store.undo();
  expect(store.settings.edits).toBe("r1");
});

test("a slider dragged down and back up loses no edit", () => {
  const { store } = pageState({ edits: "r40;a:0,0,1;k64" });
  for (const n of [50, 10, 50, 70]) store.set({ n }, "slider");
  expect(store.settings.edits).toBe("r40;a:0,0,1;k70");
});

test("going to another figure is no edit, and a history is there again on return", () => {
  const { store } = pageState();
  store.set({ edits: "r1" });
  const edited = store.settings;
  store.replace(store.afresh({ vocab: slice.name }));
  expect(store.canUndo).toBe(false);
  store.replace(store.afresh({ edits: "r2" }));
  expect(store.canUndo).toBe(false);
  store.replace({ ...edited, section: "essay" });
  store.undo();
  expect(store.settings).toEqual({ ...edited, section: "essay", edits: "" });
});

test("putting back a refused setting makes no history", () => {
  const { store } = pageState({ edits: "m1:0,91,1" });
  store.restore({ edits: "" });
  expect([store.settings.edits, store.canUndo]).toEqual(["", false]);
});

test.each(seeds(40))("undo and redo retrace a random history exactly (%i)", (seed) => {
  const [draw, { store }] = [drawing(seed), pageState()];
  const states = [store.settings];
  store.set({ edits: "r1" });
  states.push(store.settings);
  for (let step = 0; step < 25; step++) {
    const { edits } = store.settings;
    store.set(
      draw.from([
        { edits: moved(edits, draw.below(70), [step, 0], 1) },
        { edits: added(edits, [0, step], 2), token: draw.below(70) },
        { edits: marked(edits, draw.below(70), draw.from(["r", "k", undefined])) },
        { n: 1 + draw.below(100) },
        { seed: draw.below(3) },
        { layout: draw.from(["even", "cone"]) },
      ]),
    );
    if (store.settings !== states.at(-1)) states.push(store.settings);
  }
  for (const state of states.toReversed().slice(1)) {
    store.undo();
    expect(store.settings).toEqual(state);
  }
  expect(store.canUndo).toBe(false);
  for (const state of states.slice(1)) {
    store.redo();
    expect(store.settings).toEqual(state);
  }
  expect(store.canRedo).toBe(false);
});
