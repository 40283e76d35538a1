import { to } from "../address";
import type { BusyLink, Congestion, Lane, Queue } from "../answers";
import { ask } from "../api";
import { card, type Child, h, link, list, page, quiet, wideTable } from "../dom";
import { amount, bits, counted, endName, fabricName, fabrics, prose, share } from "../format";
import { choice, field, form, saveButton, timeField, untilField } from "../parts/forms";
import { names } from "../parts/lists";
import { badge } from "../parts/status";
import type { Scene, Shown } from "../types";

const limit = "25";

function direction({ from, to: far }: Pick<Lane, "from" | "to">, id: string | null): Child {
  const text = `${endName(from)} → ${endName(far)}`;
  return id === null ? text : link(to("link", id), text);
}

function perSecond(value: number | null): string {
  return value === null ? "not read" : amount(value, "/s");
}

function busiest(links: BusyLink[]): HTMLElement {
  const row = (item: BusyLink): Child[] => [
    direction(item, item.id),
    share(item.share),
    `${item.at_least ? "at least " : ""}${bits(item.bytes_per_s)}`,
    bits(item.peak_bytes_per_s),
    bits(item.back.bytes_per_s),
    fabricName(item.fabric),
    item.id !== null && badge(item.status),
  ];
  return wideTable(
    "The busiest links",
    ["Link", "Of capacity", "Mean", "Peak", "Back", "Fabric", "Status"],
    links.map(row),
  );
}

function congested(links: BusyLink[]): HTMLElement {
  const row = (item: BusyLink): Child[] => [
    direction(item, item.id),
    share(item.wait_share),
    perSecond(item.waits_per_s),
    perSecond(item.pauses_per_s),
    perSecond(item.discards_per_s),
  ];
  return wideTable("The most congested links", ["Link", "Time waiting", "Waits", "Pauses", "Discards"], links.map(row));
}

function queues({ items, count, read_links: read, basis }: Congestion): Child {
  const row = (queue: Queue): Child => [
    h("strong", {}, prose(queue.text)),
    h("small", {}, `${counted(queue.waiting_count, "port")} in it. It starts at `, direction(queue, queue.link)),
    queue.hosts.length > 0 && names("host", queue.hosts),
  ];
  return [
    list(items.map(row), read === 0 ? "No counters were read." : "No congestion was seen."),
    count > items.length && quiet(`These are the worst ${items.length} of ${count}.`),
    count > 0 && quiet(`Congestion is traffic, not damage. ${basis}`),
  ];
}

export async function trafficView(scene: Scene): Promise<Shown> {
  const head = [
    h("h1", {}, "Traffic"),
    form("Show", [
      timeField("Since", "since", "5m"),
      untilField(),
      choice("Fabric", "fabric", { "": "Any", ...fabrics }),
      field("Hosts", "host", "gpu[0001-0016]"),
    ]),
  ];
  scene.keep(head);
  const { at, since, until = at, fabric, host } = scene.query;
  const top = await ask("top", { since, until, fabric, host, limit });
  const onShow = { since: top.since, until: top.until, fabric, host };
  const congestion = await ask("congestion", { ...onShow, limit });
  return page("Traffic", [
    head,
    h(
      "div",
      { class: "spread" },
      h("p", {}, prose(`From ${top.since} to ${top.until}.`)),
      saveButton("Save as CSV", "top", { ...onShow, limit: "1000", format: "csv" }, "traffic.csv"),
    ),
    top.unread_links > 0 && quiet(`No traffic was read on ${counted(top.unread_links, "link")} in that time.`),
    top.waits_unread_links > 0 && quiet(`Waits or pauses were not read on ${counted(top.waits_unread_links, "link")}.`),
    card("Where queues start", queues(congestion)),
    card("The busiest links", top.items.length > 0 ? busiest(top.items) : quiet("No traffic was read.")),
    top.congested.length > 0 && card("The most congested links", congested(top.congested)),
  ]);
}
