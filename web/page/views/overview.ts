import { to } from "../address";
import type { Overview, StatusCounts } from "../answers";
import { card, type Child, columns, h, link, list, page, quiet } from "../dom";
import { counted, fabricName, number, prose, span } from "../format";
import { eventList, incidentList, momentOf } from "../parts/lists";
import { badge, banner } from "../parts/status";
import { type Scene, type Shown, statuses } from "../types";

// A dump never turns stale by itself.
function isOld({ time, at, now }: Overview): boolean {
  return time !== null && Date.parse(at ?? now) - Date.parse(time) > 15 * 60_000;
}

function sentence(state: Overview): string {
  if (state.links === 0) return "No link has been read yet.";
  const counts: [number, string][] = [
    [state.failed, "failed"],
    [state.flapping, "flapping"],
    [state.degraded, "degraded"],
    [state.unseen.unread, "unread"],
  ];
  const parts = counts
    .filter(([count]) => count > 0)
    .map(
      ([count, what]) =>
        `${number(count)} ${what === "failed" ? (count === 1 ? "has" : "have") : count === 1 ? "is" : "are"} ${what}`,
    );
  if (parts.length > 0) return `Of ${counted(state.links, "link")}, ${new Intl.ListFormat("en-GB").format(parts)}.`;
  const good =
    state.healthy === state.links && state.links > 1
      ? `All ${number(state.links)} links are healthy`
      : `No fault is seen: ${number(state.healthy)} of ${counted(state.links, "link")} healthy`;
  if (isOld(state) && state.verdict === "ok" && !state.at)
    return `${good}, by a reading of ${span(state.time ?? "", state.now)} ago.`;
  return state.verdict === "ok" ? `${good}.` : `${good}, but a part of the fabric is not being seen.`;
}

function fabricRow([fabric, counts]: [string, StatusCounts]): Child {
  const badges = statuses
    .filter((status) => counts[status] > 0)
    .map((status) => link(to("links", "", { fabric, status }), badge(status, `${number(counts[status])} ${status}`)));
  return h("div", { class: "fabric" }, h("strong", {}, fabricName(fabric)), h("div", {}, badges));
}

function blindSpots(state: Overview): Child[] {
  const { unseen } = state;
  const unknown = to("links", "", { status: "unknown" });
  const more = unseen.source_count - unseen.sources.length;
  return [
    isOld(state) && `Nothing was read for ${span(state.time ?? "", state.at ?? state.now)}.`,
    ...unseen.sources.map(({ source, stale, time, failures }) =>
      prose(
        stale
          ? `${source} has been silent since ${time}.`
          : `${source} read only a part: ${failures[0]?.text ?? "it gives no reason"}`,
      ),
    ),
    more > 0 && `And ${counted(more, "more source")}.`,
    unseen.unread > 0 && link(unknown, `${counted(unseen.unread, "link")} could not be read.`),
    unseen.not_monitored > 0 && link(unknown, `Only the wiring is known of ${counted(unseen.not_monitored, "link")}.`),
    unseen.counters_unread > 0 && `Error counters are not read on ${counted(unseen.counters_unread, "link")}.`,
    unseen.saturated > 0 && `A counter is at its ceiling on ${counted(unseen.saturated, "link")}.`,
  ];
}

export function overviewView(scene: Scene): Shown {
  const state = scene.overview;
  const more = state.open_incidents - state.incidents.length;
  const all = more > 0 ? `All incidents, with ${number(more)} more that are open` : "All incidents, past ones too";
  const read = state.time
    ? `Last reading at ${prose(state.time)}`
    : "Waiting for a sweep, an agent or a posted snapshot.";
  return page("Overview", [
    banner(state.verdict, h("h1", {}, sentence(state)), read),
    columns(
      card(
        "Incidents, the most harmful first",
        incidentList(state.incidents, momentOf(scene), "No incident is open."),
        quiet(link(to("incidents"), all)),
      ),
      [
        card("Fabrics", list(Object.entries(state.fabrics).map(fabricRow), "None yet.")),
        card(
          "Not being seen",
          list(blindSpots(state), state.time ? "Every source has reported in full." : "No source has reported."),
        ),
        card("What changed lately", eventList(state.events.slice(0, 6), "Nothing yet.")),
      ],
    ),
  ]);
}
