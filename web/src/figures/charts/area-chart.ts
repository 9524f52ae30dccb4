/** Each token's area as a bar, largest first, with its area after pruning and its share of real wins. */

import { type App, labelOf } from "../../app";
import type { Parts } from "../../declarations";
import { box, line, type Painter, type Shape, together } from "../../draw/painter";
import { clamp, count, percent, shortened } from "../../format";
import {
  type Axis,
  baseline,
  type Key,
  linearAxis,
  logAxis,
  paintLegend,
  textSize,
  tickPercent,
} from "../axes";
import type { Figure } from "../figure";
import { tokenTag } from "../tags";
import { type Plot, paintRanks, rankedChart } from "./ranked-chart";

/** Past this many tokens, ranks go on a log axis, so that the few with a field keep a visible width. */
const EVEN_RANKS = 150;
/** Of a token's width, what its area takes when its real wins stand beside it. */
const AREA_PART = 0.55;
/** A log axis goes no lower than this power of ten. */
const LOWEST_POWER = -9;

export function areaChart(app: App, host: HTMLElement): Figure {
  const { scene, store } = app;
  return rankedChart(app, host, {
    inputs: () => [scene.get("tokens"), scene.get("fields"), scene.get("wins"), store.settings.axis],
    paint(painter) {
      const [tokens, fields] = [scene.get("tokens"), scene.get("fields")];
      return tokens && fields && paint(painter, app, tokens, fields);
    },
    pickOut(painter, { frame, y }, token, left, width) {
      const area = scene.get("tokens")?.area[token];
      const top = area ? y(area) : frame.bottom;
      painter.draw(box(left, top, width, frame.bottom - top), { stroke: app.theme.ink, width: 1.5 });
    },
    describe(token) {
      const wins = scene.get("wins")?.share[token];
      return tokenTag(app, token) + (wins === undefined ? "" : ` · wins ${percent(wins)}`);
    },
  });
}

const isSlice = ({ scene }: App): boolean => scene.offer.extent === "slice";

function paint(painter: Painter, app: App, tokens: Parts["tokens"], fields: Parts["fields"]): Plot {
  const isPruned = fields.pruned.includes(1);
  const range: [number, number] = [baseline(painter), paintKey(painter, app, isPruned)];
  const isLog = tokens.order.length > EVEN_RANKS;
  const plot = paintRanks(painter, app, range, shareAxis(app, range, tokens, fields), {
    order: tokens.order,
    title: `tokens, by area${isLog ? " (log scale)" : ""}`,
    isLog,
  });
  paintBars(painter, app, plot, tokens, fields);
  if (isPruned) paintAfter(painter, app, plot, tokens, fields);
  paintWins(painter, app, plot, tokens);
  paintFieldless(painter, app, plot, tokens, isPruned);
  return plot;
}

/** Returns the top of the plot. */
function paintKey(painter: Painter, app: App, isPruned: boolean): number {
  const { theme, config, scene } = app;
  const swatch = (text: string, fill: string): Key => ({
    text,
    width: 8,
    symbol: (x, y) => painter.draw(box(x - 4, y - 4.5, 8, 9), { fill }),
  });
  const after: Key = {
    text: "after pruning",
    width: 10,
    symbol: (x, y) => painter.draw(line([x - 5, y], [x + 5, y]), { stroke: theme.ink, width: 2 }),
  };
  const keys = [
    swatch(isSlice(app) ? "area in this slice" : "area", config.palette[3]),
    ...(scene.get("wins") ? [swatch("real wins", theme.ink)] : []),
    ...(isPruned ? [after, swatch("pruned", theme.pruned)] : []),
  ];
  return paintLegend(painter, theme, keys, { left: 4 });
}

/** One axis that spans every share on the chart. */
function shareAxis(
  app: App,
  range: [number, number],
  tokens: Parts["tokens"],
  fields: Parts["fields"],
): Axis {
  const wins = app.scene.get("wins")?.share;
  const title = wins ? "share" : isSlice(app) ? "share of this slice" : "share of the sphere";
  let [smallest, largest] = [1, 0];
  for (const shares of [tokens.area, fields.area, wins ?? []]) {
    for (const share of shares) {
      if (share > 0 && share < smallest) smallest = share;
      if (share > largest) largest = share;
    }
  }
  if (app.store.settings.axis !== "log")
    return linearAxis([0, Math.min(largest, 1)], range, title, tickPercent);
  const power = Math.max(Math.floor(Math.log10(smallest / 1.5)), LOWEST_POWER);
  return logAxis([10 ** power, 1], range, title, tickPercent);
}

/** Counts the tokens that have no bar, above a dashed line where they begin. */
function paintFieldless(
  painter: Painter,
  app: App,
  { frame, rank }: Plot,
  tokens: Parts["tokens"],
  isPruned: boolean,
): void {
  const { theme, scene } = app;
  const owners = tokens.area.reduce((sum, area) => sum + Number(area > 0), 0);
  const lacking = Math.max(scene.get("source")?.size ?? 0, tokens.area.length) - owners;
  if (!lacking) return;
  const [x, size] = [rank(owners + 1), textSize(painter)];
  const lines = [
    `${count(lacking)} with no field${isSlice(app) ? " here" : ""}`,
    ...(isPruned ? ["before pruning"] : []),
  ];
  const left = clamp(x, frame.left, frame.right - 2 - painter.measure(lines[0], size));
  for (const [place, text] of lines.entries())
    painter.text(text, left, frame.top + (place + 0.8) * (size + 2), {
      fill: theme.muted,
      size,
      halo: theme.paper,
    });
  const top = frame.top + (lines.length + 0.5) * (size + 2);
  painter.draw(line([x, top], [x, frame.bottom]), { stroke: theme.muted, dash: [3, 3] });
}

function paintBars(
  painter: Painter,
  app: App,
  { frame, rank, y }: Plot,
  tokens: Parts["tokens"],
  fields: Parts["fields"],
): void {
  const { theme, config } = app;
  const [total, part] = [tokens.order.length, app.scene.get("wins") ? AREA_PART : 1];
  const snapped = (x: number) => Math.round(x * painter.density) / painter.density;
  // A bar thinner than a pixel stands for the ones after it, up to the next pixel.
  for (let place = 0, left = snapped(frame.left); place < total; ) {
    const token = tokens.order[place];
    place = Math.max(place + 1, Math.ceil(rank.invert(Math.min(left + 1, frame.right)) - 1 - 1e-9));
    const right = snapped(rank(place + 1));
    const gap = right - left > 4 ? 0.5 : 0;
    const height = tokens.area[token] ? Math.max(frame.bottom - y(tokens.area[token]), 1) : 0;
    const fill = fields.pruned[token]
      ? theme.pruned
      : config.palette[rank(place + 1) - rank(place) > 1.5 ? fields.colour[token] : 3];
    const below = fields.pruned[token] ? 3 : 0;
    if (height || below)
      painter.draw(box(left + gap, frame.bottom - height, part * (right - left - 2 * gap), height + below), {
        fill,
        stroke: gap && height > 1 && !below ? "#1b1f2a66" : undefined,
        width: 0.5,
      });
    left = right;
  }
}

/** Each area after pruning is a cap, on a stem from the top of its bar. */
function paintAfter(
  painter: Painter,
  { theme }: App,
  { frame, rank, y }: Plot,
  tokens: Parts["tokens"],
  fields: Parts["fields"],
): void {
  const [caps, stems]: Shape[][] = [[], []];
  for (const [place, token] of tokens.order.entries()) {
    if (!fields.area[token]) continue;
    const [x, top] = [(rank(place + 1) + rank(place + 2)) / 2, y(fields.area[token])];
    const half = Math.max((rank(place + 2) - rank(place + 1)) / 2, 1);
    caps.push(line([x - half, top], [x + half, top]));
    stems.push(line([x, top], [x, tokens.area[token] ? y(tokens.area[token]) : frame.bottom]));
  }
  painter.draw(together(stems), { stroke: theme.ink, width: 0.6, alpha: 0.7 });
  painter.draw(together(caps), { stroke: theme.ink, width: caps.length > 200 ? 1 : 2 });
}

/** Unless the axis names every token, those whose two bars differ most are named above them. */
function paintWins(
  painter: Painter,
  app: App,
  { frame, rank, y, isNamed }: Plot,
  tokens: Parts["tokens"],
): void {
  const wins = app.scene.get("wins")?.share;
  if (!wins) return;
  const bars: Shape[] = [];
  const spots: { token: number; x: number; gap: number }[] = [];
  for (const [place, token] of tokens.order.entries()) {
    if (!wins[token] && !tokens.area[token]) continue;
    const [left, width, top] = [rank(place + 1), rank(place + 2) - rank(place + 1), y(wins[token])];
    if (wins[token])
      bars.push(box(left + AREA_PART * width, top, Math.max(0.33 * width, 1), frame.bottom - top));
    spots.push({ token, x: left, gap: Math.abs(wins[token] - tokens.area[token]) });
  }
  painter.draw(together(bars), { fill: app.theme.ink });
  const taken: [number, number][] = [];
  for (const { token, x } of isNamed ? [] : spots.sort((a, b) => b.gap - a.gap).slice(0, 6)) {
    const text = shortened(labelOf(app, token), 10);
    const end = x + painter.measure(text, 11) + 2;
    if (end > painter.width || taken.some(([from, to]) => from < end && x < to)) continue;
    taken.push([x, end]);
    const top = y(Math.max(wins[token], tokens.area[token])) - 8;
    painter.text(text, x, top, { fill: app.theme.ink, size: 11, bold: true, halo: app.theme.paper });
  }
}
