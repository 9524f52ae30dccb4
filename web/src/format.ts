/** Numbers and labels as the reader sees them. */

const NONE = "–";
const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
/** Outside these sizes, a power of ten is easier to read than a row of zeros. */
const [SMALLEST_PLAIN, LARGEST_PLAIN] = [1e-5, 1e9];
const minus = (text: string) => text.replace(/^-(?=[0.]*$)/, "").replace(/-/g, "−");

/** With commas between thousands. The first `toLocaleString` would hold up the first view by a frame. */
export const count = (value: number): string =>
  String(value).replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** Writes "10⁻⁵". */
function powerOfTen(power: number): string {
  const digits = String(Math.abs(power)).replace(/\d/g, (digit) => SUPERSCRIPTS[Number(digit)]);
  return `10${power < 0 ? "⁻" : ""}${digits}`;
}

/** Writes "3.7×10⁻⁷", with so many significant digits. */
export function scientific(value: number, digits: number): string {
  const [mantissa, power] = value.toExponential(digits - 1).split("e");
  return `${minus(mantissa)}×${powerOfTen(Number(power))}`;
}

/** Two significant digits of a number below 1, as a plain decimal for as long as that stays short. */
const small = (value: number): string =>
  Math.abs(significant(value, 2)) < SMALLEST_PLAIN ? scientific(value, 2) : minus(value.toPrecision(2));

/** So many decimal places for everyday sizes, and never fewer than two significant digits. */
export function decimal(value: number | null, places = 2): string {
  if (value === null) return NONE;
  const size = Math.abs(value);
  if (size >= LARGEST_PLAIN) return scientific(value, 3);
  if (size >= 1e5) return (value < 0 ? "−" : "") + count(Math.round(size));
  return size > 0 && size < 0.1 ** (places - 1) ? small(value) : minus(value.toFixed(places));
}

export function percent(share: number): string {
  const value = share * 100;
  if (value < 1e-9) return "0%";
  if (value > 100 - 1e-9) return "100%";
  if (value >= 99.95) return ">99.9%";
  return `${value < 1 ? small(value) : value.toFixed(1)}%`;
}

/** For logits, nats and degrees, whose unit is fixed, so that a tiny value is rounding noise or as good as 0. */
export const measured = (value: number | null, places = 2): string =>
  decimal(value !== null && Math.abs(value) < 1e-6 ? 0 : value, places);

export function degrees(value: number | null): string {
  return value === null ? NONE : `${measured(value, value < 1 ? 2 : 1)}°`;
}

/** The numbers of a very short or very long vector share one power of ten. */
export function vector(values: number[], places = 3): string {
  const largest = Math.max(...values.map(Math.abs));
  const isPlain = largest === 0 || (largest > 0.01 && largest < 1e4);
  const power = isPlain ? 0 : Number(largest.toExponential(places).split("e")[1]);
  const listed = values.map((value) => minus((value / 10 ** power).toFixed(places))).join(", ");
  return isPlain ? `(${listed})` : `(${listed})×${powerOfTen(power)}`;
}

export const shortened = (label: string, length: number): string => {
  const characters = [...label];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : label;
};

/** A letter that can be seen, even if it is a space. */
export const letterSign = (letter: string): string => (letter === " " ? "␣" : letter);

export const rounded = (value: number, places: number): number => Number(value.toFixed(places)) + 0;
export const significant = (value: number, digits: number): number => Number(value.toPrecision(digits));
export const clamp = (value: number, low: number, high: number): number =>
  Math.min(Math.max(value, low), high);
