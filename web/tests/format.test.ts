import { expect, test } from "vitest";
import { tickNumber } from "../src/figures/axes";
import { decimal, degrees, percent, vector } from "../src/format";

test.each([
  [percent(3e-6), "0.00030%"],
  [percent(3.24e-9), "3.2×10⁻⁷%"],
  [percent(0.1234), "12.3%"],
  [percent(0.9995), ">99.9%"],
  [percent(1e-16), "0%"],
  [degrees(3.7e-5), "0.000037°"],
  [degrees(3.7e-6), "3.7×10⁻⁶°"],
  [degrees(12.34), "12.3°"],
  [decimal(-0.00149), "−0.0015"],
  [decimal(9.99e-6), "0.000010"],
  [decimal(-1e-100), "−1.0×10⁻¹⁰⁰"],
  [decimal(-123456.7), "−123,457"],
  [decimal(1.2345e12), "1.23×10¹²"],
  [decimal(0), "0.00"],
  [vector([1.2e-5, -3.4e-6, -1e-20]), "(1.200, −0.340, 0.000)×10⁻⁵"],
  [vector([99999.9, 2e4], 2), "(1.00, 0.20)×10⁵"],
  [vector([0.5, -1], 2), "(0.50, −1.00)"],
  [tickNumber(1e-4), "10⁻⁴"],
  [tickNumber(2e6), "2×10⁶"],
  [tickNumber(1.5e-7), "1.5×10⁻⁷"],
])("%s reads %s", (written, expected) => expect(written).toBe(expected));

const read = (text) =>
  Number(text.replace("×10", "e").normalize("NFKC").replaceAll("−", "-").replace(/[,%]/g, ""));

test("a number of any size is short, and reads back to two significant digits", () => {
  for (let power = -100; power <= 100; power += 0.07) {
    const value = 10 ** power;
    const texts = [
      ...[1, 2, 3].map((places) => decimal(value, places)),
      ...(power > -8.9 && power < 1.9 ? [percent(value / 100)] : []),
    ];
    for (const text of texts) {
      expect(text).toMatch(/^[\d,.×⁻⁰¹²³⁴-⁹%]{1,11}$/);
      expect(Math.abs(read(text) / value - 1)).toBeLessThan(0.05);
    }
  }
});
