/**
 * Catchment area per token: sorted bars for the full vocabulary, with each area after pruning, and each
 * token's scale and naive norm as dots. No axis depends on the gauge or on pruning.
 */

import { scaleLinear, scaleLog } from "d3-scale";
import { type App, highlighted, hover, labelOf } from "../app";
import type { Parts } from "../declarations";
import { box, circle, diamond, line, type Painter, type Shape, together } from "../draw/painter";
import { clamp, count, decimal, percent, shortened } from "../format";
import {
  type Axis,
  baseline,
  brokenAxis,
  type Frame,
  isCramped,
  type Key,
  LINEAR_SHARE,
  linearAxis,
  logAxis,
  margin,
  paintAxis,
  paintLegend,
  tickPercent,
} from "./axes";
import { type Figure, pointerIn, sizeOf } from "./figure";
import { paintTag, tagAt, tokenTag } from "./tags";

/** Past this many tokens, ranks go on a log axis, so that the few with area keep a visible width. */
const EVEN_RANKS = 150;
const MOST_DOTS = 1500;
/** That the slider reaches. */
const LARGEST_SHIFT = 4;
/** Of a token's width, what its area takes when its real wins stand beside it. */
const AREA_PART = 0.55;
const SCALE_DOT = { fill: "#2a74e0" };

interface Plot {
  frame: Frame;
  /** The token of rank r, counted from 0, spans `rank(r + 1)` to `rank(r + 2)`. */
  rank: { (rank: number): number; invert(x: number): number };
  area: Axis;
  length: Axis;
}

export function areaChart(app: App, host: HTMLElement): Figure {
  const { scene, store } = app;
  /** By the painter's width, so that an export leaves the screen's own alone. */
  const plots = new Map<number, Plot>();
  const inputs = () => [
    scene.get("tokens"),
    scene.get("fields"),
    scene.get("naive"),
    scene.get("wins"),
    store.settings.axis,
  ];

  function tokenAt(event: MouseEvent): number {
    const [plot, [x]] = [plots.get(sizeOf(host)[0]), pointerIn(host, event)];
    if (!plot || x < plot.frame.left || x > plot.frame.right) return -1;
    return scene.get("tokens")?.order[Math.floor(plot.rank.invert(x)) - 1] ?? -1;
  }
  host.addEventListener("pointermove", (event) =>
    hover(app, event.pointerType === "touch" ? -1 : tokenAt(event)),
  );
  host.addEventListener("pointerleave", () => hover(app, -1));
  host.addEventListener("click", (event) => store.set({ token: tokenAt(event) }));

  function paint(painter: Painter): void {
    const [tokens, fields] = [scene.get("tokens"), scene.get("fields")];
    if (!tokens || !fields) return;
    const plot = paintAxes(painter, app, tokens, fields, paintKeys(painter, app, fields));
    if (plots.size > 20) plots.clear();
    plots.set(painter.width, plot);
    paintBars(painter, app, plot, tokens, fields);
    paintWins(painter, app, plot, tokens);
    if (showsLengths(app)) paintLengths(painter, app, plot, tokens);
  }

  return {
    host,
    exportSize: [720, 320],
    layers: [
      { inputs, paint },
      {
        inputs: () => [...inputs(), app.hovered, store.settings.token],
        paint: (painter) => paintHighlights(painter, app, plots.get(painter.width)),
        isEmpty: () => !highlighted(app).length,
      },
    ],
  };
}

/** Beside real wins there is room for the lengths only while the gauge is what matters. A text has no gauge. */
const showsLengths = ({ scene }: App): boolean =>
  !scene.get("passage") && (!scene.get("wins") || scene.shown.shift > 0);

/** Returns the top of the plot, which is the same with and without pruning. */
function paintKeys(painter: Painter, app: App, fields: Parts["fields"]): number {
  const { theme, config, scene } = app;
  const swatch = (text: string, fill: string): Key => ({
    text,
    width: 8,
    symbol: (x, y) => painter.draw(box(x - 4, y - 4.5, 8, 9), { fill }),
  });
  const after: Key = {
    text: "after",
    width: 10,
    symbol: (x, y) => painter.draw(line([x - 5, y], [x + 5, y]), { stroke: theme.ink, width: 2 }),
  };
  const [isPruned, cramped] = [fields.pruned.includes(1), isCramped(painter)];
  const lengths: Key[] = [
    {
      text: cramped ? "scale" : "gauge-fixed scale",
      width: 8,
      symbol: (x, y) => painter.draw(circle(x, y, 3), SCALE_DOT),
    },
    { text: "naive norm", width: 8, symbol: (x, y) => painter.draw(diamond(x, y, 4), { fill: theme.naive }) },
  ];
  paintLegend(painter, theme, [
    swatch(isPruned ? "area before pruning" : "area", config.palette[3]),
    ...(isPruned ? [after, swatch("pruned", theme.pruned)] : []),
    ...(scene.get("wins") ? [swatch(cramped ? "real wins" : "wins on real states", theme.ink)] : []),
    ...(showsLengths(app) ? lengths : []),
  ]);
  return painter.width >= 540 ? 23 : cramped ? 30 : 38;
}

function paintAxes(
  painter: Painter,
  app: App,
  tokens: Parts["tokens"],
  fields: Parts["fields"],
  top: number,
): Plot {
  const { theme } = app;
  const range: [number, number] = [baseline(painter), top];
  const slice = app.scene.offer.extent === "slice";
  const wins = app.scene.get("wins")?.share;
  const share = wins ? "share" : slice ? "share of this slice" : "share of the sphere";
  const smallest = tokens.area.reduce((least, area) => (area > 0 && area < least ? area : least), 1);
  const largest = (wins ?? new Float64Array()).reduce((a, b) => Math.max(a, b), tokens.area[tokens.order[0]]);
  const isLog = app.store.settings.axis === "log";
  const area = isLog
    ? logAxis([10 ** Math.max(Math.floor(Math.log10(smallest / 1.5)), -9), 1], range, share, tickPercent)
    : brokenAxis([largest, Math.min(4 * largest, 1)], range, share, tickPercent);
  const longest = tokens.scale.reduce((a, b) => Math.max(a, b), 0) || 1;
  // Unshifted naive norms fit below the break, unless that would flatten the scales.
  const unshifted = longest + Math.hypot(...tokens.mean);
  const fine = unshifted < 1.3 * longest ? 1.04 * longest : Math.min(unshifted, 3 * longest);
  const length = brokenAxis(
    [fine, Math.max(unshifted + LARGEST_SHIFT, 2 * fine)],
    range,
    slice ? "length in this slice" : "scale and norm",
  );
  const frame = {
    left: margin(painter, area),
    right: painter.width - (showsLengths(app) ? margin(painter, length) : 6),
    top,
    bottom: range[0],
  };
  const [rank, ranks] = rankAxis(tokens.order.length, [frame.left, frame.right]);

  const [width, bend] = [frame.right - frame.left, frame.bottom - LINEAR_SHARE * (frame.bottom - top)];
  painter.draw(box(frame.left, bend, width, frame.bottom - bend), { fill: theme.plot });
  painter.draw(box(frame.left, top, width, bend - top), { fill: theme.plot, alpha: 0.45 });
  paintAxis(painter, theme, frame, "left", area);
  if (showsLengths(app)) paintAxis(painter, theme, frame, "right", length);
  const lacking = tokens.area.reduce((sum, share) => sum + Number(!share), 0);
  const unlisted = (app.scene.get("source")?.size ?? 0) - tokens.area.length;
  const lack = `${count(lacking + Math.max(unlisted, 0))} ${slice ? "with no field" : "unreachable"}${fields.pruned.includes(1) ? " before pruning" : ""}`;
  const titles = [`${ranks.title}; ${lack}, past the dashes`, `${ranks.title}; ${lack}`, `by area; ${lack}`];
  const fitting = titles.find((text) => painter.measure(text, 11) < width + 30) ?? lack;
  const letters = namesBars(app, frame) && {
    ticks: Array.from(tokens.order, (_, place) => place + 1),
    format: (place: number) => labelOf(app, tokens.order[place - 1]),
  };
  paintAxis(painter, theme, frame, "bottom", {
    ...ranks,
    ...letters,
    title: lacking ? fitting : ranks.title,
  });
  const x = rank(tokens.order.length - lacking + 1);
  if (lacking) painter.draw(line([x, top], [x, frame.bottom]), { stroke: theme.muted, dash: [3, 3] });
  const breaks = [...(isLog ? [] : [frame.left]), ...(showsLengths(app) ? [frame.right] : [])].flatMap(
    (side) => [-1.5, 1.5].map((dy) => line([side - 4, bend + dy + 1.5], [side + 4, bend + dy - 1.5])),
  );
  painter.draw(together(breaks), { stroke: theme.ink });
  return { frame, rank, area, length };
}

/** Whether single letters have room under their bars, where they take the place of the ranks. */
function namesBars({ scene }: App, { left, right }: Frame): boolean {
  const source = scene.get("source");
  return Boolean(source && scene.offer.labels === "letters" && right - left > 8 * source.labels.length);
}

/** The scale of ranks, and an axis whose ticks stand under the middle of their bars. */
function rankAxis(tokens: number, range: [number, number]): [Plot["rank"], Axis] {
  const domain: [number, number] = [1, tokens + 1];
  const even = tokens <= EVEN_RANKS;
  const rank = even ? scaleLinear(domain, range) : scaleLog(domain, range).clamp(true);
  const axis = even
    ? linearAxis(domain, range, "tokens, ranked by area")
    : logAxis(domain, range, "tokens, ranked by area (log scale)");
  const inner = axis.ticks.filter(
    (tick) => Number.isInteger(tick) && tick > 1 + tokens / 15 && tick <= tokens,
  );
  return [
    rank,
    { ...axis, ticks: even ? [1, ...inner] : axis.ticks, scale: (r) => (rank(r) + rank(r + 1)) / 2 },
  ];
}

function paintBars(
  painter: Painter,
  app: App,
  { frame, rank, area }: Plot,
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
    const height = tokens.area[token] ? Math.max(frame.bottom - area.scale(tokens.area[token]), 1) : 0;
    const fill = fields.pruned[token]
      ? theme.pruned
      : config.palette[right - left > 2.5 ? fields.colour[token] : 3];
    const below = fields.pruned[token] ? 3 : 0;
    if (height || below)
      painter.draw(box(left + gap, frame.bottom - height, part * (right - left - 2 * gap), height + below), {
        fill,
        stroke: gap && height > 1 && !below ? "#1b1f2a66" : undefined,
        width: 0.5,
      });
    left = right;
  }

  const isPruned = fields.pruned.includes(1);
  const [caps, stems]: Shape[][] = [[], []];
  for (const [place, token] of isPruned ? tokens.order.entries() : []) {
    if (!fields.area[token]) continue;
    const [x, y] = [(rank(place + 1) + rank(place + 2)) / 2, area.scale(fields.area[token])];
    const half = Math.max((rank(place + 2) - rank(place + 1)) / 2, 1);
    caps.push(line([x - half, y], [x + half, y]));
    stems.push(line([x, y], [x, tokens.area[token] ? area.scale(tokens.area[token]) : frame.bottom]));
  }
  painter.draw(together(stems), { stroke: theme.ink, width: 0.6, alpha: 0.7 });
  painter.draw(together(caps), { stroke: theme.ink, width: caps.length > 200 ? 1 : 2 });
}

/** Unless the axis names every token, those whose two bars differ most are named above them. */
function paintWins(painter: Painter, app: App, { frame, rank, area }: Plot, tokens: Parts["tokens"]): void {
  const wins = app.scene.get("wins")?.share;
  if (!wins) return;
  const bars: Shape[] = [];
  const spots: { token: number; x: number; gap: number }[] = [];
  for (const [place, token] of tokens.order.entries()) {
    if (!wins[token] && !tokens.area[token]) continue;
    const [left, width, top] = [rank(place + 1), rank(place + 2) - rank(place + 1), area.scale(wins[token])];
    if (wins[token])
      bars.push(box(left + AREA_PART * width, top, Math.max(0.33 * width, 1), frame.bottom - top));
    spots.push({ token, x: left, gap: Math.abs(wins[token] - tokens.area[token]) });
  }
  painter.draw(together(bars), { fill: app.theme.ink });
  const taken: [number, number][] = [];
  for (const { token, x } of namesBars(app, frame) ? [] : spots.sort((a, b) => b.gap - a.gap).slice(0, 6)) {
    const text = shortened(labelOf(app, token), 10);
    const end = x + painter.measure(text, 11) + 2;
    if (taken.some(([from, to]) => from < end && x < to)) continue;
    taken.push([x, end]);
    const y = area.scale(Math.max(wins[token], tokens.area[token])) - 8;
    painter.text(text, x, y, { fill: app.theme.ink, size: 11, bold: true, halo: app.theme.paper });
  }
}

function paintLengths(painter: Painter, app: App, { rank, length }: Plot, tokens: Parts["tokens"]): void {
  const [total, naive] = [tokens.order.length, app.scene.get("naive")];
  const spots = [];
  for (let place = 0; place < total; place += 1 + Math.floor((place * Math.log(total)) / MOST_DOTS)) {
    const [left, right] = [rank(place + 1), rank(place + 2)];
    spots.push({
      token: tokens.order[place],
      x: (left + right) / 2,
      radius: clamp((right - left) / 2.6, 1.5, 3),
    });
  }
  if (naive)
    for (const { token, x, radius } of spots)
      painter.draw(diamond(x, length.scale(naive.norm[token]), 1.3 * radius), { fill: app.theme.naive });
  for (const { token, x, radius } of spots)
    painter.draw(circle(x, length.scale(tokens.scale[token]), radius), SCALE_DOT);
}

function paintHighlights(painter: Painter, app: App, plot: Plot | undefined): void {
  const tokens = app.scene.get("tokens");
  if (!plot || !tokens) return;
  const { frame, rank, area } = plot;
  for (const token of highlighted(app)) {
    const place = tokens.order.indexOf(token);
    const [left, right] = [rank(place + 1), rank(place + 2)];
    const height = tokens.area[token] ? frame.bottom - area.scale(tokens.area[token]) : 0;
    const width = Math.max(right - left, 1.5);
    painter.draw(box(left, frame.top, width, frame.bottom - frame.top), { fill: app.theme.ink, alpha: 0.13 });
    painter.draw(box(left, frame.bottom - height, width, height), { stroke: app.theme.ink, width: 1.5 });
    if (token !== app.hovered) continue;
    const wins = app.scene.get("wins")?.share[token];
    const more = wins === undefined ? `scale ${decimal(tokens.scale[token])}` : `wins ${percent(wins)}`;
    const text = `${tokenTag(app, token)} · ${more}`;
    paintTag(painter, tagAt(painter, text, (left + right) / 2, frame.top - 8, true));
  }
}
