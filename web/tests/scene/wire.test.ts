import { expect, test } from "vitest";
import { isEqual } from "../../src/scene/wire";

const part = (changes = {}) => ({
  area: Float64Array.of(0.25, 0.75),
  borders: { left: Int32Array.of(0, 1) },
  former: null,
  ...changes,
});

test("parts are equal only if all their data are", () => {
  expect(isEqual(part(), part())).toBe(true);
  for (const change of [
    { area: Float64Array.of(0.25, 0.75 + 1e-15) },
    { area: Float64Array.of(0.25, 0.75, 0) },
    { borders: { left: Int32Array.of(1, 0) } },
    { former: { left: Int32Array.of() } },
    { extra: 0 },
  ])
    expect([isEqual(part(), part(change)), isEqual(part(change), part())]).toEqual([false, false]);
});
