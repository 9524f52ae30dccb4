import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { fromBase64 } from "../../src/runtime/base64";
import { PythonStopped } from "../../src/runtime/python";
import { Engine } from "../../src/scene/engine";
import { FOLLOWING, PICTURE } from "../../src/scene/parts";
import { Scene } from "../../src/scene/scene";
import { FakePython, pack } from "../support/fake-python";
import { FakeHost, pageState, python, schema, slice } from "../support/page";
import { drawing, seeds } from "../support/random";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const wait = (milliseconds = 0) => vi.advanceTimersByTimeAsync(milliseconds);

/** A page whose Python is still starting. */
function loading(settings = {}, demos = ["mild", "equal"]) {
  const [host, worker, control] = [new FakeHost(), new FakePython(), {}];
  for (const name of demos) host.blocks.set(`scene:${name}`, python.scenes[name]);
  host.loading = true;
  const { store, library } = pageState(settings, host);
  const started = new Promise((resolve, reject) => Object.assign(control, { resolve, reject }));
  const engine = new Engine(started, host, () => scene.update());
  const scene = new Scene(schema, store, engine, library, host, () => {});
  /** Does something, and lets whatever follows at once happen. */
  const then =
    (action) =>
    async (...values) => {
      action(...values);
      await wait(1);
    };
  const page = {
    ...{ host, worker, store, scene },
    start: then(() => control.resolve(worker)),
    fail: then(() => control.reject(new Error("No WebAssembly."))),
    set: then((changes) => store.set(changes)),
    answer: then((bytes) => worker.answer(bytes)),
    asked: () => worker.waiting.map(({ request }) => request.names),
    /** Answers until nothing more is asked for at once. */
    async drain() {
      while (worker.waiting.length) await page.answer();
    },
  };
  return page;
}

/** A page with Python ready, nothing left to compute, and every slower part known to be quick. */
async function settled(settings = {}) {
  const page = loading(settings);
  await page.start();
  for (const seed of [2, 1]) {
    page.store.restore({ seed });
    await wait(1);
    await page.drain();
    await wait(141);
    await page.drain();
  }
  page.worker.requests.length = 0;
  return page;
}

test("every part that Python computes is asked for, once", () => {
  expect([...PICTURE, ...FOLLOWING].sort()).toEqual(python.partNames.toSorted());
});

describe("before Python is ready", () => {
  test("a demo shows at once, and Python is not asked for it later", async () => {
    const page = loading();
    expect(page.scene.get("summary").unreachable).toBeGreaterThan(0);
    page.store.set({ sigma: 0 });
    expect(page.scene.get("summary").unreachable).toBe(0);
    await page.start();
    expect(page.worker.requests).toEqual([]);
  });

  test("a change that no demo has leaves the picture, and applies once Python starts", async () => {
    const page = loading();
    const fields = page.scene.get("fields");
    await page.set({ sigma: 0.4 });
    expect(page.scene.get("fields")).toBe(fields);
    expect(page.scene.isCurrent("fields")).toBe(false);
    await page.start();
    await page.answer();
    expect(page.scene.get("fields").sigma).toBe(0.4);
  });

  test("a demo's fields show without the parts that do not fit", () => {
    const { scene } = loading({ sigma: 0, probe: [1, 2] });
    expect(scene.get("fields").owners).toHaveLength(64);
    expect(scene.get("probe")).toBeUndefined();
  });

  test("a link's demo shows when its block arrives", async () => {
    const { scene, host } = loading({ sigma: 1 });
    await wait(100);
    expect(scene.isCurrent("fields")).toBe(false);
    host.blocks.set("scene:wide", python.scenes.wide);
    await wait(30);
    expect(scene.isCurrent("fields")).toBe(true);
  });

  test("another vocabulary never shows the toy's picture, even while Python computes its own", async () => {
    const page = loading({ data: "AAAA" });
    expect([page.scene.isBlank, page.scene.get("fields")]).toEqual([true, undefined]);
    await page.start();
    expect(page.scene.get("fields")).toBeUndefined();
    await page.answer();
    expect([page.scene.isBlank, page.scene.get("fields").data]).toEqual([false, "AAAA"]);
  });

  test("if Python fails, waiting ends and the demos still work", async () => {
    const page = loading({ sigma: 0.4 });
    const outcome = page.scene.until(PICTURE).catch(String);
    await page.fail();
    expect(await outcome).toMatch(/not running/);
    expect(page.host.warnings.get("engine")).toMatch(/^No WebAssembly\. The demos still work/);
    await page.set({ sigma: 0 });
    expect(page.scene.get("fields").owners).toHaveLength(64);
  });
});

describe("the picture", () => {
  test("only stale parts are asked for", async () => {
    const page = await settled();
    await page.set({ view: [1, 2], zoom: 3 });
    await wait(1000);
    expect(page.worker.requests).toEqual([]);
    await page.set({ probe: [1, 2] });
    expect(page.asked()).toEqual([["probe"]]);
  });

  test("a burst of changes costs one more request, for the newest", async () => {
    const page = await settled();
    for (const sigma of [0.3, 0.4, 0.5, 0.6]) await page.set({ sigma });
    expect(page.worker.waiting).toHaveLength(1);
    await page.answer();
    expect(page.scene.get("fields").sigma).toBe(0.3);
    expect(page.worker.requests.map(({ settings }) => settings.sigma)).toEqual([0.3, 0.6]);
  });

  test("its parts arrive together, and a slower one never shows beside a newer picture", async () => {
    const page = await settled({ sigma: 0.3 });
    const sigmas = () => ["tokens", "fields", "probe", "summary"].map((name) => page.scene.get(name)?.sigma);
    await page.set({ sigma: 0.4 });
    expect(sigmas()).toEqual([0.3, 0.3, 0.3, 0.3]);
    await page.answer();
    expect(sigmas()).toEqual([0.4, 0.4, 0.4, undefined]);
    await page.drain();
    expect(sigmas()).toEqual([0.4, 0.4, 0.4, 0.4]);
  });

  test("a model goes to Python once, before its first picture", async () => {
    const page = await settled();
    page.host.blocks.set(`manifest:${slice.model}`, "{}").set(`model:${slice.model}`, "AAAA");
    await page.set({ vocab: slice.name });
    await page.drain();
    const [first, ...later] = page.worker.requests.map(({ op }) => op);
    expect([first, ...new Set(later)]).toEqual(["add_model", "parts"]);
  });

  test.each(seeds(15))(
    "whatever the timing, one request is in flight and the newest wins (%i)",
    async (seed) => {
      const [draw, page] = [drawing(seed), await settled({ sigma: 0.3 })];
      for (let step = 0; step < 80; step++) {
        const name = draw.from(["sigma", "beta", "shift", "eps"]);
        if (!draw.below(3)) page.store.set({ [name]: draw.below(4) / 3 });
        else if (page.worker.waiting.length) page.worker.answer();
        await wait(draw.from([0, 1, 20, 200]));
        expect(page.worker.waiting.length).toBeLessThan(2);
        const shown = ["tokens", "fields", "probe", ...FOLLOWING].map((part) => page.scene.get(part)?.sigma);
        expect(new Set(shown.filter((sigma) => sigma !== undefined)).size).toBe(1);
      }
      await page.drain();
      await wait(200);
      await page.drain();
      expect([...PICTURE, ...FOLLOWING].filter((name) => !page.scene.isCurrent(name))).toEqual([]);
    },
  );
});

test("a vocabulary that the page lacks keeps its settings, and nothing shows until it comes", async () => {
  const [page, wanted] = [await settled(), { vocab: "own-1", prune: 0.5, edits: "r1" }];
  await page.set(wanted);
  await wait(1000);
  expect([page.worker.requests, page.scene.get("fields")]).toEqual([[], undefined]);
  page.scene.library.awaited.set("own-1", "#v=1");
  await expect(page.scene.until(PICTURE)).rejects.toThrow("Open its file again");
  page.scene.library.add({ name: "own-1", title: "", defaults: {}, packed: "AAAA" }, true);
  page.scene.update();
  await wait(1);
  await page.answer();
  expect(page.scene.get("fields")).toMatchObject(wanted);
});

describe("the slower parts", () => {
  /** The last change was to `eps`, and `brittle` then took a while. */
  async function withSlowPart() {
    const page = await settled();
    await page.set({ eps: 1 });
    await page.answer();
    await wait(50);
    await page.answer();
    await page.set({ eps: 2 });
    await page.answer();
    return page;
  }

  test("follow one at a time, in order", async () => {
    const page = await settled();
    await page.set({ sigma: 0.4 });
    await page.drain();
    // The toy writes nothing, whatever its settings.
    const stale = FOLLOWING.filter((name) => !["continuation", "heads"].includes(name));
    expect(page.worker.requests.slice(1).map(({ names }) => names)).toEqual(stale.map((name) => [name]));
  });

  test("wait for a pause until they are known to be quick, and it starts when the picture is in", async () => {
    const page = loading();
    await page.start();
    await page.set({ sigma: 0.4 });
    await wait(300);
    await page.answer();
    await wait(120);
    expect(page.asked()).toEqual([]);
    await wait(30);
    expect(page.asked()).toEqual([["hull"]]);
  });

  test("give way to a new picture", async () => {
    const page = await settled();
    await page.set({ sigma: 0.4 });
    await page.answer();
    await page.set({ probe: [1, 2] });
    await page.answer();
    expect(page.asked()).toEqual([["probe"]]);
  });

  test("wait for a pause if they took long last time, and each change starts it again", async () => {
    const page = await withSlowPart();
    await wait(120);
    await page.set({ zoom: 2 });
    await wait(120);
    expect(page.asked()).toEqual([]);
    await wait(30);
    expect(page.asked()).toEqual([["brittle"]]);
  });

  test("stop waiting once they have been quick again", async () => {
    const page = await withSlowPart();
    await wait(140);
    await page.answer();
    await page.set({ eps: 3 });
    await page.answer();
    expect(page.asked()).toEqual([["brittle"]]);
  });

  test("do not wait if someone needs them", async () => {
    const [page, done] = [await withSlowPart(), vi.fn()];
    page.scene.until(["brittle"]).then(done);
    await wait(1);
    expect(done).not.toHaveBeenCalled();
    await page.answer();
    expect(done).toHaveBeenCalled();
  });

  test("are computed only while they are in sight or awaited", async () => {
    const page = await settled();
    page.scene.need(["hull"]);
    await page.set({ sigma: 0.3 });
    await page.drain();
    await wait(300);
    const following = () =>
      page.worker.requests.flatMap(({ names }) => names.filter((name) => FOLLOWING.includes(name)));
    expect(following()).toEqual(["hull"]);
    page.scene.until(["mass"]);
    await wait(1);
    await page.drain();
    expect(following()).toEqual(["hull", "mass"]);
  });

  test("are asked for again, after a pause, when Python's time slice runs out", async () => {
    const page = await settled();
    await page.set({ eps: 1 });
    await page.answer();
    await page.answer(pack({ parts: null }));
    expect(page.asked()).toEqual([]);
    await wait(150);
    expect(page.asked()).toEqual([["brittle"]]);
  });
});

describe("a refusal", () => {
  const OPENING = { sigma: 0.3, edits: "r2", by: "area", beta: 9 };
  const unblamed = (error = "Too many.") => pack({ error, setting: null });

  test.each([
    ["edit out of range", { edits: "" }],
    ["malformed edit", { edits: "r2", sigma: 0.3 }],
    ["absent vocabulary", { vocab: "toy", edits: "", zoom: 1 }],
    ["data cut off", { data: "", vocab: "toy", edits: "", zoom: 1 }],
    ["data with a bad default", { data: "", vocab: "toy", sigma: 0.3 }],
    ["absent ranking", { by: "scale" }],
  ])("for %s puts back %j", async (name, restored) => {
    const [page, { settings, answer }] = [await settled(OPENING), python.refusals[name]];
    const asked = { ...page.store.settings, ...settings, sigma: 0.5, zoom: 2 };
    await page.set(asked);
    await page.answer(fromBase64(answer));
    expect(page.store.settings).toEqual({ ...asked, ...restored });
    const [, listed] = page.host.warnings.get("scene").match(/ Not applied: (.*)\.$/);
    const labels = Object.keys(restored).map((key) => schema.rules[key].title);
    expect(listed.split(", ").sort()).toEqual(labels.sort());
  });

  test.each([
    ["link", (store) => store.replace({ ...store.settings, n: 30000 })],
    ["script", (store) => store.setByKeys({ n: 30000 })],
  ])("of what came from a %s names the key", async (_, change) => {
    const page = await settled();
    change(page.store);
    await wait(1);
    await page.answer(unblamed());
    expect(page.host.warnings.get("scene")).toBe("Too many. Not applied: n.");
  });

  test("is not read for the setting's name", async () => {
    const page = await settled(OPENING);
    await page.set({ sigma: 0.5 });
    await page.answer(unblamed("beta: no."));
    expect(page.store.settings).toMatchObject(OPENING);
  });

  test("of a larger toy puts back N alone, then the rest if that is not enough", async () => {
    const page = await settled();
    await page.set({ n: 30000, sigma: 0.01 });
    await page.answer(unblamed());
    expect(page.store.settings).toMatchObject({ n: 64, sigma: 0.01 });
    await page.answer(unblamed());
    expect(page.store.settings).toEqual(schema.defaults);
  });

  test("rejects whoever waits, and its message stays until the reader moves on", async () => {
    const page = await settled();
    await page.set({ n: 30000, sigma: 0.01 });
    const outcome = page.scene.until(PICTURE).catch((error) => error.message);
    await page.answer(unblamed());
    await page.drain();
    expect(await outcome).toBe("Too many.");
    expect(page.host.warnings.get("scene")).toBe("Too many. Not applied: Tokens N.");
    await page.set({ sigma: 0.2 });
    await page.answer();
    expect(page.host.warnings.has("scene")).toBe(false);
  });

  test("of settings that the reader has already left is ignored", async () => {
    const page = await settled();
    await page.set({ n: 30000 });
    await page.set({ n: 100 });
    await page.answer(unblamed());
    expect([page.store.settings.n, page.host.warnings.size]).toEqual([100, 0]);
  });

  test("of a slower part changes no setting, and is not repeated until one changes", async () => {
    const page = await settled();
    await page.set({ eps: 1 });
    await page.answer();
    await page.answer(unblamed());
    await wait(1000);
    expect([page.store.settings.eps, page.host.warnings.get("scene"), page.asked()]).toEqual([
      1,
      "Too many.",
      [],
    ]);
    await page.set({ zoom: 2 });
    expect(page.asked()).toEqual([["brittle"]]);
  });

  test("is not what a dead worker is", async () => {
    const page = await settled();
    await page.set({ sigma: 0.4 });
    page.worker.waiting.shift().reject(new PythonStopped("It died."));
    await wait(1000);
    expect([page.store.settings.sigma, ...page.host.warnings.keys()]).toEqual([0.4, "engine"]);
    expect(page.worker.requests).toHaveLength(1);
  });
});
