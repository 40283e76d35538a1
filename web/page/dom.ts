import type { Shown } from "./types";

export type Child = Node | string | false | null | undefined | Child[];
type Attributes = Record<string, string | boolean | undefined | ((event: Event) => void)>;

const date = /(\d{4}-\d\d-\d\d\s\d\d:\d\d:\d\d\sUTC)/;

/** A line would break at a date's hyphens, and other hyphens would spoil a date that is copied. */
function textNode(text: string): Node {
  const parts = text.split(date);
  if (parts.length === 1) return new Text(text);
  const whole = document.createElement("span");
  const unbroken = (part: string): Node => Object.assign(document.createElement("time"), { textContent: part });
  whole.append(...parts.map((part, index) => (index % 2 === 1 ? unbroken(part) : part)));
  return whole;
}

export function nodes(...children: Child[]): Node[] {
  return children.flatMap((child) => {
    if (!child) return [];
    if (Array.isArray(child)) return nodes(...child);
    return typeof child === "string" ? textNode(child) : child;
  });
}

/** An element. Strings become text, never markup; a function is a listener of the event of that name. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of nodes(children)) element.append(child);
  return element;
}

export function link(href: string, ...children: Child[]): HTMLAnchorElement {
  return h("a", { href }, children);
}

export function page(title: string, body: Child[]): Shown {
  return { title, body: nodes(body) };
}

export function card(title: string, ...children: Child[]): HTMLElement {
  return h("section", { class: "card" }, h("h2", {}, title), children);
}

export function columns(...stacks: Child[]): HTMLElement {
  const stacked = stacks.map((stack) => h("div", { class: "stack" }, stack));
  return h("div", { class: "columns" }, stacked);
}

export function quiet(...children: Child[]): HTMLElement {
  return h("p", { class: "quiet" }, children);
}

export function actions(...children: Child[]): HTMLElement {
  return h("div", { class: "actions" }, children);
}

export function list(items: Child[], ifEmpty: string): HTMLElement {
  const rows = nodes(items.map((item) => item && h("li", {}, item)));
  return rows.length > 0 ? h("ul", { class: "rows" }, rows) : quiet(ifEmpty);
}

/** A heading that is an element is taken as the cell itself. */
export function table(label: string, headings: (string | HTMLElement)[], rows: Child[][]): HTMLElement {
  const head = headings.map((heading) => (typeof heading === "string" ? h("th", {}, heading) : heading));
  const cells = (row: Child[]): Child => row.map((cell) => h("td", {}, cell));
  const body = rows.map((row) => h("tr", {}, cells(row)));
  return h(
    "div",
    { class: "scroll", tabindex: "0", role: "group", "aria-label": label },
    h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)),
  );
}

/** On a phone its rows are stacked, and each cell has its heading before it. */
export function wideTable(label: string, headings: string[], rows: Child[][]): HTMLElement {
  const element = table(label, headings, rows);
  element.classList.add("wide");
  for (const cell of element.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex];
  return element;
}

/** A colour of the style sheet, for what is drawn on a canvas. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** Replaces what is in `parent`, and keeps the reader's place: the focus, and how far tables are scrolled. */
export function redraw(parent: HTMLElement, children: Node[]): void {
  const focused = parent.querySelector(":focus");
  const scrolled = [...parent.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  parent.replaceChildren(...children);
  parent.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  if (!focused) return;
  const key = (element: Element): string =>
    element.id || (element.getAttribute("href") ?? element.ariaLabel ?? element.textContent);
  const twin = [...parent.querySelectorAll<HTMLElement>(focused.tagName)].find((other) => key(other) === key(focused));
  (twin ?? parent.closest("main"))?.focus({ preventScroll: true });
}
