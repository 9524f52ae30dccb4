/** Dragging in the hull's figure: a point moves across the line of sight, and anything else turns the view. */

import { type App, isMovable } from "../../app";
import { Projection, rotationOf } from "../../draw/projection";
import { scaled, sum, toPlace } from "../../draw/vectors";
import { at } from "../../scene/parts";
import { moved } from "../../state/edits";
import { pointerIn, sizeOf } from "../figure";
import { offerToUndoMove } from "../sphere/gestures";
import { dragged } from "../turning";
import { hullView } from "./hull-view";

/** Takes how far the pointer has come, in pixels. */
type Drag = (across: number, down: number) => void;

const REACH_PIXELS = 8;

export function handleDrags(app: App, host: HTMLElement): void {
  let press: { from: [number, number]; drag: Drag; edits: string } | undefined;
  host.addEventListener("pointerdown", (event) => {
    const from = pointerIn(host, event);
    const drag = carrying(app, host, from) ?? turning(app, host);
    press = { from, drag, edits: app.store.settings.edits };
    host.setPointerCapture(event.pointerId);
  });
  host.addEventListener("pointermove", (event) => {
    const [x, y] = pointerIn(host, event);
    if (press) press.drag(x - press.from[0], y - press.from[1]);
    else host.classList.toggle("on-handle", Boolean(carrying(app, host, [x, y])));
  });
  host.addEventListener("lostpointercapture", () => {
    if (press && press.edits !== app.store.settings.edits) offerToUndoMove(app);
    press = undefined;
  });
}

function turning({ store }: App, host: HTMLElement): Drag {
  const { view, roll, zoom } = store.settings;
  const globe = new Projection("globe", 2 * sizeOf(host)[1], rotationOf(view, roll));
  return (across, down) =>
    store.set({ ...dragged(globe, globe.toward, globe.centre + across, globe.centre + down), zoom });
}

/** The selected token can be carried, and so can any of the few letters at d = 4. */
function carrying(app: App, host: HTMLElement, [x, y]: [number, number]): Drag | undefined {
  const [{ store }, tokens] = [app, app.scene.get("tokens")];
  if (!tokens || !isMovable(app)) return undefined;
  const { right, up, stretch, screen } = hullView(...sizeOf(host), store.settings, tokens);
  const gap = (token: number) => {
    const [across, down] = screen(at(tokens.points, token));
    return Math.hypot(across - x, down - y);
  };
  const others =
    app.scene.offer.labels === "letters" ? [...tokens.order].sort((a, b) => gap(a) - gap(b)) : [];
  const token = [store.settings.token, ...others].find((each) => gap(each) < REACH_PIXELS);
  if (token === undefined) return undefined;
  const [start, gesture] = [at(tokens.points, token), {}];
  return (across, down) => {
    const point = sum(start, scaled(right, across / stretch), scaled(up, -down / stretch));
    const edits = moved(store.settings.edits, token, toPlace(point, 1), Math.hypot(...point));
    store.set({ token, edits }, gesture);
  };
}
