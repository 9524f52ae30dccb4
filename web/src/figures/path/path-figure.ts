/** The path of a position's state through the layers. Pointing at an arrow or at a bar lights both. */

import type { App } from "../../app";
import type { PathView } from "../../declarations";
import { show } from "../../dom/elements";
import type { Painter } from "../../draw/painter";
import { clamp } from "../../format";
import type { Frame } from "../axes";
import { type Figure, pointerIn, remembered } from "../figure";
import { type Bars, paintBars } from "./bars";
import { type Plane, paintPlane } from "./plane";
import { type FacedPath, facing, signed } from "./steps";

const GAP = 12;
const DIRECT_EFFECTS = "These are direct effects. A layer may also act through later ones.";

const faced = remembered((view: PathView | null | undefined, against: string) =>
  view ? facing(view, against === "second") : undefined,
);
const shownPath = ({ scene, store }: App): FacedPath | undefined =>
  faced(scene.get("position")?.path, store.settings.against);

export interface PathFigure extends Figure {
  /** The step that is lit, or −1. */
  lit: number;
  stepAt(x: number, y: number): number;
}

export function pathFigure(app: App, host: HTMLElement): PathFigure {
  let plots: (Plane | Bars)[] = [];
  const figure: PathFigure = {
    host,
    exportSize: [760, 340],
    lit: -1,
    stepAt: (x, y) => plots.map((plot) => plot.stepAt(x, y)).findLast((step) => step >= 0) ?? -1,
    layers: [
      {
        inputs: () => [shownPath(app)],
        paint(painter) {
          const path = shownPath(app);
          const [first, second] = rooms(painter);
          plots = path
            ? [
                paintPlane(painter, app.theme, app.config.palette, path, first),
                paintBars(painter, app.theme, path, second),
              ]
            : [];
        },
      },
      {
        inputs: () => [shownPath(app), figure.lit],
        paint(painter) {
          for (const plot of plots) if (shownPath(app)?.steps[figure.lit]) plot.light(painter, figure.lit);
        },
        isEmpty: () => figure.lit < 0,
      },
    ],
    key(painter, top) {
      const { ink, muted } = app.theme;
      const answer = shownPath(app)?.answers[0] ?? "This text has no path.";
      painter.text(answer, 8, top + 10, { fill: ink, size: 14, bold: true });
      painter.text(`Each arrow and bar is one step, in logits. ${DIRECT_EFFECTS}`, 8, top + 30, {
        fill: muted,
        size: 11,
      });
      return top + 44;
    },
  };
  return figure;
}

/** The bars go beside the plane if they then have room for many layers, and else under it. */
function rooms({ width, height }: Painter): [Frame, Frame] {
  const whole = { left: 0, right: width - 6, top: 4, bottom: height };
  if (width > 480 && width > 1.3 * height) {
    const right = Math.min(width / 2, height + 20);
    return [
      { ...whole, right },
      { ...whole, left: right + 2 * GAP, bottom: height - 14 },
    ];
  }
  const bottom = height - clamp(0.36 * height, 96, 230);
  return [
    { ...whole, bottom },
    { ...whole, top: bottom + (height > 360 ? GAP : 2) },
  ];
}

/** Lets the pointer and the keyboard choose a step, and says in words what the figure shows. */
export function bindPath(app: App, figure: PathFigure): void {
  const { host } = figure;
  /** A tap or a key holds a step, to which the light returns when the pointer leaves. */
  let held = -1;
  const light = (step: number) => {
    figure.lit = step;
    app.frames.request();
  };
  const point = (event: PointerEvent) => {
    const step = figure.stepAt(...pointerIn(host, event));
    if (event.pointerType === "touch" || event.type === "pointerdown") held = step;
    light(step < 0 ? held : step);
  };
  host.addEventListener("pointermove", point);
  host.addEventListener("pointerdown", point);
  host.addEventListener("pointerleave", () => light(held));
  host.addEventListener("keydown", (event) => {
    const path = shownPath(app);
    const move = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity, Escape: 0 }[event.key];
    if (!path || move === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const isFirst = figure.lit < 0 && Number.isFinite(move);
    held = move === 0 ? -1 : isFirst ? path.strongest : clamp(figure.lit + move, 0, path.steps.length - 1);
    light(held);
  });

  app.frames.watch(
    () => [app.scene.get("position")?.path],
    () => {
      [held, figure.lit] = [-1, -1];
      const position = app.scene.get("position");
      host.closest("figure")?.toggleAttribute("data-empty", Boolean(position && !position.path));
      for (const [index, name] of (position?.path?.names.slice(1) ?? []).entries())
        show(`path-rival-${index}`, name);
    },
  );
  app.frames.watch(
    () => [shownPath(app), figure.lit],
    () => {
      const path = shownPath(app);
      show("path-answer", path?.answers[0]);
      show("path-step", path && describe(path, figure.lit));
    },
  );
}

function describe({ steps, titles, names, leads }: FacedPath, step: number): string {
  const [subject, [first, second]] = steps[step]
    ? [titles[step], steps[step].push]
    : ["The whole lead", leads];
  return `${subject}: ${signed(first)} over ${names[1]}, ${signed(second)} over ${names[2]}`;
}
