// Lays out a document that the server has worded, so that the screen has what a saved file has.
import { to } from "../address";
import type { DocumentBar, DocumentCell, DocumentPlot, DocumentSection } from "../answers";
import { card, type Child, h, link, quiet, wideTable } from "../dom";
import { long } from "./lists";
import { badge } from "./status";

const longestUnbroken = 26;

function cell({ text, link: id, incident, status }: DocumentCell): Child {
  if (status) return badge(status);
  const content = id ? link(to("link", id), text) : incident ? link(to("incident", incident), text) : text;
  return text.length > longestUnbroken ? long(content) : content;
}

function column({ height, figure, text, is_partial }: DocumentBar): HTMLElement {
  const bar = h("i");
  bar.style.height = `${85 * height}%`;
  return h("div", { class: is_partial && "partial", title: text, role: "img", "aria-label": text }, figure, bar);
}

function plot({ title, bars, end }: DocumentPlot): HTMLElement {
  const ends = [bars[0]?.label, end].map((label) => h("small", {}, label));
  return h(
    "figure",
    {},
    h("figcaption", {}, title),
    h("div", { class: "bars" }, bars.map(column)),
    h("div", { class: "spread" }, ends),
  );
}

export function sectionCard({ heading, columns, rows, remarks, plots }: DocumentSection): HTMLElement {
  const cells = rows.map((row) => row.map(cell));
  return card(
    heading,
    rows.length > 0 && wideTable(heading, columns, cells),
    remarks.map((remark) => quiet(remark)),
    plots.length > 0 && h("div", { class: "halves" }, plots.map(plot)),
  );
}
