import { expect, test } from "vitest";
import { grouped } from "../../src/scene/listing";
import { config } from "../support/page";

const listed = (label, ...more) =>
  grouped([...config.library, ...more], config.offers).find((group) => group.label === label).items;

test("a model's slices differ in their first words, under the model's name", () => {
  const texts = listed("Slices of SmolLM2-135M-Instruct").map(({ text }) => text);
  expect(texts).toEqual(["Three prompts", "One state and its two nearest borders"]);
});

test("among several models, a slice also says whose it is", () => {
  const other = { name: "gpt2/prompts", title: "gpt2: Through three prompts", model: "gpt2", kind: "slice" };
  expect(listed("Slices of gpt2", other)).toEqual([{ name: "gpt2/prompts", text: "Three prompts (gpt2)" }]);
});

test("vocabularies that share a title are numbered", () => {
  const own = ["a.csv", "b.csv", "a.csv"].map((title, k) => ({ name: `own-${k}`, title, kind: "table" }));
  expect(listed("Your vocabularies", ...own).map(({ text }) => text)).toEqual([
    "1. a.csv",
    "b.csv",
    "2. a.csv",
  ]);
});
