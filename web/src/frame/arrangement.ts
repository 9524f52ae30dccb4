/** Which of the style sheet's arrangements the page is in. They depend on more than a media query can see. */

const NARROW = matchMedia("(width < 860px) and (orientation: portrait), (width < 620px)");
const LOW = matchMedia("(height < 560px)");

/**
 * `wide` has every figure beside the column. `stacked` has two above it, and `beside` two next to it, for a
 * phone on its side and for lectures. `embed` has one figure alone.
 */
export function arrange({ dataset }: HTMLElement): void {
  if (dataset.embed !== "off") dataset.layout = "embed";
  else if (NARROW.matches) dataset.layout = "stacked";
  else dataset.layout = LOW.matches || dataset.magnified ? "beside" : "wide";
}

export function keepArranged(): void {
  for (const query of [NARROW, LOW])
    query.addEventListener("change", () => arrange(document.documentElement));
}
