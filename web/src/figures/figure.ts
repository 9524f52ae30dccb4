/** A figure: layers of canvas in one element, each repainted only when its own inputs change. */

import type { App } from "../app";
import { element } from "../dom/elements";
import { CanvasPainter } from "../draw/canvas-painter";
import type { Painter } from "../draw/painter";

const PAUSE_MS = 150;

export interface Layer {
  inputs(): unknown[];
  paint(painter: Painter): void;
  /** A layer with nothing on it is put away, because even a clear canvas takes time to lay over the others. */
  isEmpty?(): boolean;
}

export interface Figure {
  host: HTMLElement;
  layers: Layer[];
  /** The size of exports, which does not depend on the reader's screen. */
  exportSize: [number, number];
  /** Gets ready whatever is too slow to make while painting an export. */
  prepare?(density: number, signal: AbortSignal): Promise<void>;
  /** Paints a key under an export from `top` down, if the figure has none within it. Returns where it ends. */
  key?(painter: Painter, top: number): number;
}

/** In the view for lectures, a figure is drawn smaller and magnified, so that its type and marks are large. */
const magnification = (): number => Number(document.documentElement.dataset.magnified ?? 1);

/** A figure's width and height in its own units. */
export const sizeOf = (host: HTMLElement): [number, number] => [
  host.clientWidth / magnification(),
  host.clientHeight / magnification(),
];

export function mount(app: App, figure: Figure): Figure {
  const { host, layers } = figure;
  let [across, down] = [host.clientWidth, host.clientHeight];
  new ResizeObserver(() => {
    [across, down] = [host.clientWidth, host.clientHeight];
    app.frames.flush();
  }).observe(host);
  // Out of sight, a figure waits for the reader's hand to pause.
  let [isInSight, isDue, timer]: [boolean, boolean, number?] = [true, false];
  new IntersectionObserver(
    (entries) => {
      isInSight = entries[entries.length - 1].isIntersecting;
      app.frames.request();
    },
    { rootMargin: "100px" },
  ).observe(host);
  app.store.subscribe(() => {
    isDue = false;
    clearTimeout(timer);
    if (isInSight) return;
    timer = setTimeout(() => {
      isDue = true;
      app.frames.request();
    }, PAUSE_MS);
  });
  for (const layer of layers) {
    const canvas = host.appendChild(element("canvas", { "aria-hidden": "true" }));
    let restorations = 0;
    canvas.addEventListener("contextrestored", () => {
      restorations++;
      app.frames.request();
    });
    const isPainted = () => across > 0 && down > 0 && !layer.isEmpty?.();
    let inputs: unknown[] = [];
    app.frames.watch(
      () => {
        if (!isPainted()) inputs = [];
        else if (isInSight || isDue || !inputs.length)
          inputs = [
            across,
            down,
            devicePixelRatio,
            magnification(),
            app.theme,
            restorations,
            ...layer.inputs(),
          ];
        return inputs;
      },
      () => {
        const times = magnification();
        canvas.hidden = !isPainted();
        // Stretched over a fraction of a pixel more, the canvas would blur.
        Object.assign(canvas.style, { width: `${across}px`, height: `${down}px` });
        if (isPainted())
          layer.paint(
            new CanvasPainter(canvas, across / times, down / times, times * devicePixelRatio, app.theme.font),
          );
      },
    );
  }
  return figure;
}

/** A pointer's position in a figure's own units. */
export function pointerIn(host: HTMLElement, event: { clientX: number; clientY: number }): [number, number] {
  const bounds = host.getBoundingClientRect();
  return [(event.clientX - bounds.left) / magnification(), (event.clientY - bounds.top) / magnification()];
}

/** Wraps a function so that it recomputes only when an argument differs from the last call's. */
export function remembered<Arguments extends unknown[], Result>(
  compute: (...values: Arguments) => Result,
): (...values: Arguments) => Result {
  let last: { values: Arguments; result: Result } | undefined;
  return (...values) => {
    if (!last || values.some((value, index) => value !== last?.values[index]))
      last = { values, result: compute(...values) };
    return last.result;
  };
}
