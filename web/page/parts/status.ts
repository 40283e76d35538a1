import type { Link } from "../answers";
import { h } from "../dom";
import { type Status, statuses } from "../types";

// Each status has a sign of its own, so that none is told by colour alone.
const signs: Record<Status, string> = {
  failed: "✕",
  flapping: "≈",
  degraded: "!",
  unknown: "?",
  disabled: "–",
  healthy: "✓",
};

export function sign(status: Status): HTMLElement {
  return h("span", { class: `sign ${status}`, "aria-hidden": "true" }, signs[status]);
}

export function badge(status: Status, text: string = status): HTMLElement {
  return h("span", { class: `badge ${status}` }, sign(status), text);
}

export function linkBadge(link: Link): HTMLElement {
  return badge(link.status, link.reasons[0]?.code === "not_monitored" ? "not monitored" : link.status);
}

export function worstFirst<Item extends Link>(links: Item[]): Item[] {
  return links.toSorted((a, b) => statuses.indexOf(a.status) - statuses.indexOf(b.status));
}
