import { expect, test } from "vitest";
import { pageState, python, schema, slice } from "../support/page";

const { links, library } = pageState();

test("a link leaves out the defaults", () => {
  expect(links.write(schema.defaults)).toBe("#v=1");
  const changes = { probe: [30, -10], cull: true, by: "area", beta: 2, centres: [[1, 2]], n: 64 };
  expect(links.write({ ...schema.defaults, ...changes })).toBe(
    "#v=1&beta=2&by=area&cull=1&centres=1,2&probe=30,-10",
  );
});

test("a vocabulary's own defaults take the place of the toy's", () => {
  const own = library.defaultsFor(slice.name);
  expect(own.beta).not.toBe(schema.defaults.beta);
  expect(links.write(own)).toBe(`#v=1&vocab=${slice.name}`);
  expect(links.read(`#v=1&vocab=${slice.name}`).settings).toEqual(own);
  expect(links.write({ ...own, beta: schema.defaults.beta })).toContain(`&beta=${schema.defaults.beta}`);
});

test.each(["releasedLinks", "randomLinks"])("%s mean what they mean to Python", (kind) => {
  expect(python[kind].length).toBeGreaterThan(3);
  for (const { link, settings } of python[kind])
    expect(links.read(link), link).toEqual({ settings, problems: [] });
});

test("a released link is spelt as it was, less the default that it spelt out", () => {
  const items = (link) => link.split("&").sort();
  for (const { link, settings } of python.releasedLinks)
    expect(items(links.write(settings))).toEqual(items(link.replace("&probe=12,8", "")));
});

test.each(["toy", slice.name])("any settings survive a link exactly, with vocab=%s", (vocab) => {
  for (const drawn of python.randomLinks) {
    const settings = { ...drawn.settings, vocab };
    expect(links.read(links.write(settings)), drawn.link).toEqual({ settings, problems: [] });
  }
});

test("escapes are decoded, and the last of a repeated key wins", () => {
  expect(links.read("n=7&%6E=5&probe=30%2C-10&")).toEqual({
    settings: { ...schema.defaults, n: 5, probe: [30, -10] },
    problems: [],
  });
});

test.each([
  ["v=2", /newer version/],
  ["v=x", /version is damaged/],
  ["sigma=9", /^sigma must be/],
  ["sigma", /^sigma must be/],
  ["sigma=1=1", /^sigma must be/],
  ["vocab=%E0%A4", /^vocab must be/],
  ["sigm=1", /no setting called “sigm”/],
])("%s is reported, and the rest of the link applies", (item, problem) => {
  expect(links.read(`#${item}&n=5`)).toEqual({
    settings: { ...schema.defaults, n: 5 },
    problems: [expect.stringMatching(problem)],
  });
});

test("a step by itself brings its figure, and a step whose figure is the default says so", () => {
  const { links } = pageState();
  expect(links.read("#v=1&step=3").settings).toMatchObject({ n: 24, token: 13, step: 3 });
  expect(links.read("#v=1&step=3&beta=2").settings).toMatchObject({ n: 64, beta: 2, step: 3 });
  const plain = { ...links.schema.defaults, step: 3 };
  expect(links.read(links.write(plain)).settings).toEqual(plain);
});

test("a text is spelt with letters, digits and escapes alone", () => {
  const settings = { ...library.defaultsFor("letters/4"), text: "A & é+1." };
  expect(links.write(settings)).toBe("#v=1&vocab=letters/4&text=A%20%26%20%C3%A9%2B1%2E");
  expect(links.write({ ...settings, text: "" })).toBe("#v=1&vocab=letters/4&text=");
});

test("a text that was typed into the address is taken as it stands", () => {
  expect(links.read("#v=1&text=50% of a+b%20=%zz").settings.text).toBe("50% of a+b =%zz");
});

test("the limit on a text counts characters, and half of one is refused", () => {
  const problems = (text) => schema.check([["text", text]]).problems.length;
  expect(["🙂".repeat(2000), "a".repeat(2001), "\ud83d"].map(problems)).toEqual([0, 1, 1]);
});
