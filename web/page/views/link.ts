import { amended, to } from "../address";
import type { Impact, Link, RiseRecord, ShownLink, UplinksLeft, VerdictRecord } from "../answers";
import { ask, Refusal } from "../api";
import { actions, card, type Child, columns, h, link, list, page, quiet, table } from "../dom";
import { counted, endName, fabricName, linkName, number, prose, rate, words } from "../format";
import { askCounters, counterPlots } from "../parts/counters";
import { gaugePlots } from "../parts/gauges";
import { incidentList, long, momentOf } from "../parts/lists";
import { badge, linkBadge } from "../parts/status";
import type { Scene, Shown } from "../types";

const hours = new Map(Object.entries({ "1h": 1, "6h": 6, "1d": 24, "7d": 168, "30d": 720 }));

function ends(whole: ShownLink): Child {
  const both = [whole.a, whole.b].filter((end) => end !== null);
  const readings = both.map((end) =>
    whole.readings.find((one) => one.end.device === end.device && one.end.port === end.port),
  );
  const counters = [...new Set(readings.flatMap((reading) => Object.keys(reading?.counters ?? {})))];
  const count = (name: string): Child[] => [
    words(name),
    ...readings.map((reading) => {
      const value = reading?.counters[name];
      return value === undefined
        ? "not read"
        : number(value) + (reading?.saturated.some((pinned) => pinned === name) ? ", pinned" : "");
    }),
  ];
  const detail = (label: string, key: "label" | "serial" | "place"): Child[][] =>
    both.some((end) => end[key]) ? [[label, ...both.map((end) => end[key] ?? "not known")]] : [];
  const element = table(
    "Both ends",
    ["End", ...both.map((_, index) => (index === 0 ? "A" : "B"))],
    [
      ["port", ...both.map((end) => link(to("device", end.device), endName(end)))],
      ...detail("place", "place"),
      ...detail("label", "label"),
      ...detail("serial", "serial"),
      ...(whole.readings.length > 0 ? [["state", ...readings.map((reading) => reading?.state ?? "not read")]] : []),
      ...counters.map(count),
    ],
  );
  element.classList.add("ends");
  return element;
}

function uplinksLeft({ name, cabled, left, unread }: UplinksLeft): string {
  const all = counted(cabled.links, "uplink");
  if (unread > 0) return `${name} has ${all}, of which ${unread} cannot be read.`;
  return `${name} would keep ${left.links} of ${all}${left.gbps === null ? "" : `, ${number(left.gbps)} Gb/s`}.`;
}

function cost(impact: Impact, whole: Link): Child {
  const { risk, cut_off: cutOff, reduced, blinds_monitor: blinds, uplinks, basis } = impact;
  if (risk === "none" && whole.status === "unknown" && whole.reasons[0]?.code !== "not_monitored")
    return [
      badge("unknown", "Cannot tell"),
      quiet("It cannot be read. By what can, no host has a path through it now."),
    ];
  const verdicts: Record<string, HTMLElement> = {
    none: badge("healthy", "Safe to pull"),
    reduced: badge("degraded", "Drain first"),
    unmanaged: badge("failed", "Not safe to pull"),
    cut_off: badge("failed", "Not safe to pull"),
  };
  const facts = [
    cutOff.length > 0 &&
      `${counted(cutOff.length, "host")} would lose the last path: ${cutOff.slice(0, 12).join(", ")}`,
    reduced.length > 0 && `${counted(reduced.length, "host")} would lose a link and keep a path.`,
    blinds && "The monitor would be cut off.",
    impact.loses_last_manager && "The subnet would lose its last subnet manager.",
    impact.has_no_master && "No master subnet manager answers. Until one does, no route goes around it.",
    impact.routes !== null && `It carries ${counted(impact.routes, "route")}.`,
    ...uplinks.map(uplinksLeft),
  ];
  return [
    verdicts[risk] ?? badge("unknown", "Cannot tell"),
    list(facts, risk === "none" ? "No host would lose a path." : "Not all that it depends on can be read."),
    quiet(basis),
  ];
}

function timeline(
  records: (VerdictRecord | RiseRecord)[],
  since: number,
  until: number,
  lastRead: number,
  whole: boolean,
): Child {
  const changes = records
    .filter((record) => record.kind === "verdict")
    .filter((record, index, all) => record.status !== all[index + 1]?.status);
  const strip = h("div", { class: "strip", "aria-hidden": "true" });
  changes.forEach(({ time, status }, index) => {
    const part = h("span", { class: status, title: `${status} from ${prose(time)}` });
    const share = (moment: number): number => Math.max((moment - since) / (until - since), 0) * 100;
    const [from, end] = [share(Date.parse(time)), share(Date.parse(changes[index - 1]?.time ?? "") || lastRead)];
    Object.assign(part.style, { left: `${from}%`, width: `${end - from}%` });
    if (end > 0) strip.prepend(part);
  });
  const rows = changes
    .slice(0, 12)
    .map(({ time, status, reasons }) => [
      link(amended({ at: time }), prose(time)),
      badge(status),
      long(prose(reasons[0]?.text ?? "")),
    ]);
  return [
    strip,
    table("Changes of status", ["From", "Status", "Why"], rows),
    (!whole || changes.length > rows.length) && quiet("Earlier changes are left out."),
  ];
}

/** A cable that was moved or forgotten keeps its history, and an address in a ticket keeps its use. */
export async function linkView(scene: Scene): Promise<Shown> {
  try {
    return await presentLink(scene);
  } catch (error) {
    if (!(error instanceof Refusal) || error.status !== 404) throw error;
    const [last] = (await ask("links/{id}/history", { at: scene.query.at, limit: "1" }, scene.id)).items;
    if (!last || !("time" in last)) throw error;
    const back = link(amended({ at: last.time }), `Show it as it was at ${prose(last.time)}`);
    return page("Retired link", [
      h("h1", {}, "This link is not in the fabric at this moment"),
      h("p", { class: "advice" }, "It was moved, replaced or forgotten. ", back),
    ]);
  }
}

async function presentLink(scene: Scene): Promise<Shown> {
  // The view is asked for again at every change, and counting routes reads all forwarding tables.
  const { at, window = "1d", basis = "wiring" } = scene.query;
  const until = Date.parse(momentOf(scene));
  const since = until - (hours.get(window) ?? 24) * 3_600_000;
  const period = { since: new Date(since).toISOString(), until: new Date(until).toISOString() };
  const [whole, past, series, impact, gauges, watched] = await Promise.all([
    ask("show", { thing: scene.id, at }),
    ask("links/{id}/history", { at, limit: "5000" }, scene.id),
    askCounters(scene.id, period),
    ask("impact", { thing: scene.id, at, basis }),
    ask("links/{id}/gauges", period, scene.id),
    ask("watchlist", { link: scene.id, at }),
  ]);
  if (whole.thing !== "link" || "step_s" in past) throw new Refusal(404, `There is no link “${scene.id}”.`);
  const action = whole.incidents.find(({ state }) => state === "open")?.action;
  const evidence = [...whole.reasons, ...whole.notes, ...(whole.queue_starts ? [whole.queue_starts] : [])].map(
    ({ text }) => prose(text),
  );
  if (whole.repair) evidence.push(`The repair of ${prose(whole.repair.time)}: ${whole.repair.verdict}.`);
  const wear = watched.items.flatMap((item) => item.evidence.map(({ text }) => prose(text)));
  const expected =
    whole.expected_gbps !== null && whole.expected_gbps !== whole.gbps
      ? `, of ${number(Math.round(whole.expected_gbps))} Gb/s expected`
      : "";
  const mayCount = whole.fabric === "infiniband" && basis === "wiring" && !at;
  const windows = [...hours.keys()].map((name) =>
    h("a", { href: amended({ window: name }), "aria-current": name === window && "true" }, name),
  );
  return page(linkName(whole), [
    h("h1", {}, linkName(whole)),
    actions(
      linkBadge(whole),
      `since ${prose(whole.since)}`,
      h("span", { class: "quiet" }, `${fabricName(whole.fabric)} · ${rate(whole)}${expected}`),
    ),
    action && h("p", { class: "advice" }, prose(action)),
    columns(
      [
        card("Evidence", list(evidence, wear.length > 0 ? "It has no fault." : "Nothing is wrong in what was read.")),
        wear.length > 0 && card("Signs of wear", list(wear, ""), link(to("watchlist"), "The whole watchlist")),
        card(whole.status === "unknown" ? "Both ends, as last read" : "Both ends", ends(whole)),
      ],
      [
        card(
          "If it is pulled",
          cost(impact, whole),
          mayCount && h("a", { href: amended({ basis: "routes" }) }, "Count the routes on it"),
        ),
        whole.incidents.length > 0 && card("Incidents", incidentList(whole.incidents, momentOf(scene), "")),
      ],
    ),
    h("nav", { class: "tabs", "aria-label": "Length of time" }, windows),
    card(
      "Timeline of states",
      timeline(past.items, since, until, Date.parse(scene.overview.time ?? ""), past.next === null),
    ),
    counterPlots(scene, series, whole),
    gaugePlots(scene, gauges.items, since, until),
  ]);
}
