/** Every token in a sortable table, a page at a time, and a search by label. */

import type { App } from "../../app";
import { all, element, enable, onAction, one, show } from "../../dom/elements";
import { precision, toPlace } from "../../draw/vectors";
import { remembered } from "../../figures/figure";
import { clamp, count, decimal, percent } from "../../format";
import { at } from "../../scene/parts";
import { chip, some } from "../tokens";

const PAGE = 12;

const sorted = remembered((values: ArrayLike<number | string>, direction: number, byId: boolean) => {
  const ids = Int32Array.from({ length: values.length }, (_, id) => id);
  if (byId) return direction > 0 ? ids : ids.reverse();
  return ids.sort((a, b) => (values[a] < values[b] ? -direction : values[a] > values[b] ? direction : a - b));
});

export function bindTokenTable(app: App): void {
  const { scene, frames } = app;
  const details = one<HTMLDetailsElement>("#token-table");
  let [column, direction, page] = ["area", -1, 0];

  onAction("sort", (button) => {
    const next = button.dataset.column ?? "id";
    [direction, column, page] = [
      next === column ? -direction : ["id", "label"].includes(next) ? 1 : -1,
      next,
      0,
    ];
    frames.request();
  });
  onAction("previous-page", () => turn(-1));
  onAction("next-page", () => turn(1));
  details.addEventListener("toggle", () => frames.request());
  function turn(pages: number): void {
    page += pages;
    frames.request();
  }

  frames.watch(
    () =>
      details.open
        ? [scene.get("fields"), scene.get("naive"), scene.get("mass"), column, direction, page]
        : [],
    () => {
      const [labels, tokens, fields] = [
        scene.get("source")?.labels,
        scene.get("tokens"),
        scene.get("fields"),
      ];
      if (!details.open || !labels || !tokens || !fields) return;
      const [naive, mass] = [scene.get("naive")?.norm, scene.get("mass")?.mass];
      const columns: Record<string, ArrayLike<number | string> | undefined> = {
        label: labels,
        scale: tokens.scale,
        bias: tokens.bias ?? undefined,
        naive,
        area: tokens.area,
        kept: fields.area,
        mass,
      };
      const isPruned = fields.pruned.includes(1);
      const order = sorted(columns[column] ?? labels, direction, !columns[column]);
      const last = Math.ceil(order.length / PAGE) - 1;
      page = clamp(page, 0, last);
      const rows = [...order.subarray(page * PAGE, (page + 1) * PAGE)].map((id) => {
        const area = (share: number) => (share ? percent(share) : "none");
        const cells = [
          String(id),
          decimal(tokens.scale[id]),
          ...(tokens.bias ? [decimal(tokens.bias[id])] : []),
          decimal(naive?.[id] ?? null),
          area(tokens.area[id]),
          mass ? percent(mass[id]) : "…",
          ...(isPruned ? [fields.pruned[id] ? "pruned" : area(fields.area[id])] : []),
        ];
        return element(
          "tr",
          {},
          element("th", { scope: "row" }, chip(app, id)),
          ...cells.map((text) => element("td", {}, text)),
        );
      });
      show("token-rows", ...rows);
      show(
        "token-page",
        `${count(page * PAGE + 1)}–${count(page * PAGE + rows.length)} of ${count(order.length)}`,
      );
      enable("previous-page", page > 0);
      enable("next-page", page < last);
      for (const button of all("[data-action=sort]")) {
        const state = button.dataset.column !== column ? "none" : direction > 0 ? "ascending" : "descending";
        button.parentElement?.setAttribute("aria-sort", state);
      }
    },
  );
}

export function bindSearch(app: App): void {
  const { scene, store, frames } = app;
  const [input, results] = [one<HTMLInputElement>("#search"), one("[data-out=search]")];
  const plain = (label: string) => label.replaceAll("␣", " ").toLowerCase();
  const searchable = remembered((labels: string[]) => labels.map(plain));
  let found: number[] = [];

  /** Selects a token, and turns the globe to its field if it has one. */
  function visit(token: number): void {
    const [fields, { zoom }] = [scene.get("fields"), store.settings];
    const index = fields?.owners.indexOf(token) ?? -1;
    store.set(
      fields && index >= 0 ? { token, view: toPlace(at(fields.anchor, index), precision(zoom)) } : { token },
    );
  }

  input.addEventListener("input", () => frames.request());
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    frames.flush();
    if (found.length) visit(found[0]);
  });
  results.addEventListener("click", (event) => {
    const token = (event.target as Element).closest<HTMLElement>("[data-token]")?.dataset.token;
    if (token) visit(Number(token));
  });
  frames.watch(
    () => [input.value, input.value && scene.get("fields")],
    () => {
      const [query, labels, fields] = [plain(input.value), scene.get("source")?.labels, scene.get("fields")];
      found = [];
      if (query && labels && fields) {
        const names = searchable(labels);
        const rank = (id: number) => (String(id) === query ? 1 : names[id].trim() === query.trim() ? 0 : 2);
        found = [...names.keys()].filter((id) => names[id].includes(query) || String(id) === query);
        found.sort((a, b) => rank(a) - rank(b) || fields.area[b] - fields.area[a] || a - b);
      }
      show(
        "search",
        ...(query && !found.length ? ["No token matches."] : some(found, 8, (token) => chip(app, token))),
      );
    },
  );
}
