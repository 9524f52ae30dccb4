/** Pointer, touch and keyboard input on the globe and the map. */

import { type App, hover, isMovable, labelOf, probePlace, selecting, shows } from "../../app";
import type { Place, Settings, Vector } from "../../declarations";
import { offerUndo } from "../../dom/messages";
import type { Projection } from "../../draw/projection";
import { cross, DEGREE, precision, scaled, sum, toPlace, toVector, unit } from "../../draw/vectors";
import { shortened } from "../../format";
import { moved } from "../../state/edits";
import { pointerIn } from "../figure";
import { ownerAt } from "../owner";
import { dragged, limitedZoom, nudged } from "../turning";
import { showsDots } from "./layout";
import { numberBeside } from "./marks";
import type { Sphere } from "./sphere";

type Pixel = [number, number];
type Drag = (x: number, y: number) => void;

const CLICK_PIXELS = 4;
/** Past this many dots in sight there is no room between them to turn by, so only the selected one drags. */
const LOOSE_DOTS = 200;
/** A finger covers more than a pointer does, so for it the dots must be fewer. */
const LOOSE_FOR_FINGER = 32;
const ARROWS: Record<string, Pixel> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

export function handleGestures(sphere: Sphere): void {
  const { host, app } = sphere;
  const pointers = new Map<number, Pixel>();
  let press: { from: Pixel; drag: Drag; moving: boolean; before: Settings } | undefined;
  let pinch: ((pixels: Pixel[]) => void) | undefined;

  host.addEventListener("pointerdown", (event) => {
    const pixel = pointerIn(host, event);
    if (event.button || (!pointers.size && !sphere.projection().contains(...pixel))) return;
    host.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pixel);
    if (pointers.size === 1) {
      press = {
        from: pixel,
        drag: handleAt(sphere, pixel, event.pointerType === "touch") ?? backdrop(sphere, pixel),
        moving: false,
        before: app.store.settings,
      };
    } else {
      press = undefined;
      pinch = sphere.kind === "globe" ? pinching(sphere, [...pointers.values()]) : undefined;
    }
  });

  host.addEventListener("pointermove", (event) => {
    const pixel = pointerIn(host, event);
    if (pointers.has(event.pointerId)) pointers.set(event.pointerId, pixel);
    if (pinch && pointers.size === 2) pinch([...pointers.values()]);
    else if (press) {
      press.moving ||= distance(pixel, press.from) > CLICK_PIXELS;
      if (!press.moving) return;
      hover(app, -1);
      press.drag(...pixel);
    } else if (event.pointerType !== "touch") {
      hover(app, tokenAt(sphere, pixel));
      host.classList.toggle("on-handle", Boolean(handleAt(sphere, pixel, false)));
    }
  });

  function release(event: PointerEvent): void {
    if (press && !press.moving && event.type === "pointerup") click(sphere, press.from);
    if (press && press.before.edits !== app.store.settings.edits) offerToUndoMove(app);
    // The browser has taken the finger for a scroll, so its first few pixels were no turn either.
    if (press && event.type === "pointercancel") {
      const { view, roll, probe } = press.before;
      app.store.restore({ view, roll, probe });
    }
    pointers.delete(event.pointerId);
    press = pinch = undefined;
  }
  host.addEventListener("pointerup", release);
  host.addEventListener("pointercancel", release);
  host.addEventListener("pointerleave", () => hover(app, -1));

  // One finger moving up or down scrolls the page, unless it holds a handle. Two fingers are a pinch.
  host.addEventListener(
    "touchstart",
    (event) => {
      const claimed =
        event.touches.length > 1
          ? sphere.kind === "globe"
          : handleAt(sphere, pointerIn(host, event.touches[0]), true);
      if (claimed && event.cancelable) event.preventDefault();
    },
    { passive: false },
  );
  // After a click on a view, the arrows still belong to the tour. A view reached by keyboard takes them.
  let wasClicked = false;
  host.addEventListener("pointerdown", () => {
    wasClicked = true;
  });
  host.addEventListener("blur", () => {
    wasClicked = false;
  });
  host.addEventListener("keydown", (event) => {
    if (!(wasClicked && app.store.settings.step > 0 && ARROWS[event.key] && !event.shiftKey))
      handleKey(sphere, event);
  });
  if (sphere.kind === "globe")
    host.addEventListener("wheel", (event) => handleWheel(sphere, event), { passive: false });
}

function click(sphere: Sphere, pixel: Pixel): void {
  const [{ app }, layout] = [sphere, sphere.layout()];
  const owner = layout && ownerAt(layout.tokens, layout.fields, layout.projection.invert(...pixel));
  if (owner !== undefined && app.onField.some((take) => take(owner))) return;
  app.store.set({ probe: placeAt(sphere.projection(), ...pixel), ...selecting(app, tokenAt(sphere, pixel)) });
}

/** A turn that starts on a dot moves the token, which the reader may not have meant. */
export function offerToUndoMove(app: App): void {
  offerUndo(`Moved “${shortened(labelOf(app, app.store.settings.token), 24)}”.`);
}

const distance = (a: Pixel, b: Pixel) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function placeAt(projection: Projection, x: number, y: number): Place {
  return toPlace(projection.invert(x, y), precision(projection.zoom));
}

/** The token whose dot or, failing that, whose cell is under a pixel. */
function tokenAt(sphere: Sphere, pixel: Pixel): number {
  const layout = sphere.layout();
  if (!layout?.projection.contains(...pixel)) return -1;
  const isLoose = layout.dots.list.length <= LOOSE_DOTS && showsDots(sphere.app);
  const dot = isLoose ? layout.dots.near(...pixel, 2) : undefined;
  return dot?.token ?? ownerAt(layout.tokens, layout.fields, layout.projection.invert(...pixel));
}

/** How to drag the token, cluster centre or probe under a pixel, if there is one. */
function handleAt(sphere: Sphere, pixel: Pixel, touch: boolean): Drag | undefined {
  const [{ store }, layout] = [sphere.app, sphere.layout()];
  if (!layout) return undefined;
  const [{ projection, dots, tokens }, settings] = [layout, store.settings];
  const within = (spot: Pixel | undefined, reach: number) =>
    spot && distance(spot, pixel) < reach + (touch ? 6 : 0);

  const selected = settings.token >= 0 ? dots.of(settings.token) : undefined;
  const isLoose = touch ? tokens.scale.length <= LOOSE_FOR_FINGER : dots.list.length <= LOOSE_DOTS;
  const loose = isLoose ? dots.near(...pixel, touch ? 7 : 1.5) : undefined;
  const dot = selected && within([selected.x, selected.y], selected.radius + 3) ? selected : loose;
  if (dot && showsDots(sphere.app) && isMovable(sphere.app)) {
    const [token, scale, gesture] = [dot.token, tokens.scale[dot.token], {}];
    return (x, y) =>
      store.set(
        { token, edits: moved(store.settings.edits, token, placeAt(projection, x, y), scale) },
        gesture,
      );
  }
  for (const [index, centre] of settings.states === "clusters" && shows(sphere.app, "states")
    ? settings.centres.entries()
    : []) {
    const spot = projection.locate(toVector(centre));
    if (!spot || !(within(spot, 8) || within(numberBeside(projection, spot), 10))) continue;
    const [dx, dy] = [spot[0] - pixel[0], spot[1] - pixel[1]];
    return (x, y) =>
      store.set({ centres: settings.centres.with(index, placeAt(projection, x + dx, y + dy)) });
  }
  return shows(sphere.app, "probe") && within(projection.locate(toVector(probePlace(sphere.app))), 9)
    ? probeDrag(sphere)
    : undefined;
}

function probeDrag(sphere: Sphere): Drag {
  return (x, y) => sphere.app.store.set({ probe: placeAt(sphere.projection(), x, y) });
}

/** Away from any handle, a drag turns the globe, and on the map it carries the probe. */
function backdrop(sphere: Sphere, pixel: Pixel): Drag {
  if (sphere.kind === "map") return probeDrag(sphere);
  const globe = sphere.projection();
  const grabbed = globe.invert(...pixel);
  return (x, y) => sphere.app.store.set(dragged(globe, grabbed, x, y));
}

function pinching(sphere: Sphere, start: Pixel[]): (pixels: Pixel[]) => void {
  const middle = ([a, b]: Pixel[]): Pixel => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
  const globe = sphere.projection();
  const grabbed = globe.invert(...middle(start));
  return (pixels) => {
    const zoom = limitedZoom(
      sphere.app.schema,
      (globe.zoom * distance(pixels[0], pixels[1])) / Math.max(distance(start[0], start[1]), 1),
    );
    sphere.app.store.set(dragged(globe, grabbed, ...middle(pixels), zoom));
  };
}

/** At either end of the zoom's range the wheel goes back to scrolling the page. In an embed it zooms only with Ctrl. */
function handleWheel(sphere: Sphere, event: WheelEvent): void {
  if (sphere.app.store.settings.embed !== "off" && !event.ctrlKey) return;
  const [globe, pixel] = [sphere.projection(), pointerIn(sphere.host, event)];
  const turned = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
  const zoom = limitedZoom(
    sphere.app.schema,
    globe.zoom * Math.exp(-Math.sign(turned) * Math.max(Math.abs(turned) / 400, 0.012)),
  );
  if (!globe.contains(...pixel) || (zoom === globe.zoom && !event.ctrlKey)) return;
  event.preventDefault();
  sphere.app.store.set(dragged(globe, globe.invert(...pixel), ...pixel, zoom));
}

function handleKey(sphere: Sphere, event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const { store, scene } = sphere.app;
  const [settings, arrow] = [store.settings, ARROWS[event.key]];
  if (arrow && sphere.kind === "globe" && !event.shiftKey)
    store.set(nudged(settings, 0.15 * arrow[0], 0.15 * arrow[1]));
  else if (arrow) store.set({ probe: stepped(sphere.projection(), toVector(probePlace(sphere.app)), arrow) });
  else if (["+", "=", "-"].includes(event.key))
    store.set({ zoom: limitedZoom(sphere.app.schema, settings.zoom * (event.key === "-" ? 1 / 1.5 : 1.5)) });
  else if (event.key === "Enter") store.set(selecting(sphere.app, scene.get("probe")?.winner ?? -1));
  else if (event.key === "Escape") store.set(selecting(sphere.app, -1));
  else return;
  event.preventDefault();
}

/** A small step from a point, in the direction that the arrow has on the screen. */
function stepped(projection: Projection, point: Vector, [across, up]: Pixel): Place {
  const east = cross(projection.up, point);
  const right = Math.hypot(...east) > 1e-9 ? unit(east) : projection.right;
  const step = (2 * DEGREE) / projection.zoom;
  return toPlace(
    sum(point, scaled(right, across * step), scaled(cross(point, right), up * step)),
    precision(projection.zoom),
  );
}
