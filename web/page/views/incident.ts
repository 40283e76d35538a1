import { go, to } from "../address";
import type { ShownIncident, Silence } from "../answers";
import { ask, change, Refusal } from "../api";
import { actions, card, type Child, columns, h, link, list, page, quiet } from "../dom";
import { counted, prose, span } from "../format";
import { field, form, withSuggestions } from "../parts/forms";
import { eventList, firstOf, incidentBadge, linkTable, momentOf, names } from "../parts/lists";
import { owningCard } from "../parts/owning";
import { silenceRow } from "../parts/silences";
import type { Scene, Shown } from "../types";

const mostListed = 60;

function silencing(incident: ShownIncident, silences: Silence[]): Child {
  const own = silences.filter(({ incidents }) => incidents.includes(incident.id));
  if (own.length > 0) return list(own.map(silenceRow), "");
  return [
    quiet("Holds back its alerts. It stays on this page and in reports."),
    form(
      "Silence",
      [
        field("Reason", "reason", "ticket 1234", { required: true }),
        withSuggestions(field("For", "for", "90m, 2h or 3d", { required: true, value: "1h" }), [
          "1h",
          "8h",
          "1d",
          "7d",
        ]),
      ],
      (values) => change("POST", "silences", { incident: incident.id, ...values }).then(() => go()),
    ),
  ];
}

/** The slider may have gone back to before it began. */
export async function incidentView(scene: Scene): Promise<Shown> {
  try {
    return await presentIncident(scene);
  } catch (error) {
    if (!(error instanceof Refusal) || error.status !== 404 || !scene.query.at) throw error;
    const { id, opened } = await ask("incidents/{id}", {}, scene.id);
    return page(`Incident ${id}`, [
      h("h1", {}, "This incident had not begun at this moment"),
      h(
        "p",
        { class: "advice" },
        `It began at ${prose(opened)}. `,
        link(to("incident", id, { at: opened }), "Show it as it began"),
      ),
    ]);
  }
}

async function presentIncident(scene: Scene): Promise<Shown> {
  const { at } = scene.query;
  const [incident, silences] = await Promise.all([
    ask("incidents/{id}", { at }, scene.id),
    ask("silences", { state: "active" }),
  ]);
  const { bad_links: bad, hosts, jobs, cut_off: cutOff, opened, recovered } = incident;
  const [first] = incident.links;
  return page(`Incident ${incident.id}`, [
    h("h1", {}, prose(incident.summary)),
    actions(
      incidentBadge(incident),
      `Opened ${prose(opened)}, ${recovered ? "and lasted" : "for"} ${span(opened, recovered ?? momentOf(scene))}`,
      incident.kind === "subnet_manager" && link(to("subnets", "", { at: recovered ? opened : at }), "Subnet managers"),
      first && link(to("map", "", { incident: incident.id, at: recovered ? opened : at }), "Show on the map"),
      link(to("incident", incident.id, { at: opened }), "As it began"),
      bad.length === 0 && incident.links.length === 1 && first && link(to("link", first), "Its link"),
    ),
    incident.state === "open" && h("p", { class: "advice" }, prose(incident.action)),
    h(
      "div",
      { class: "halves" },
      !at && incident.state !== "closed" && card("Silence", silencing(incident, silences.items)),
      owningCard(incident, !at),
    ),
    bad.length > 0 &&
      card(
        `${counted(bad.length, "link")} still bad`,
        linkTable("Links", bad.slice(0, mostListed)),
        firstOf(mostListed, bad.length),
      ),
    columns(card("Timeline", eventList(incident.timeline, "Empty.")), [
      cutOff.length > 0 && card("Hosts cut off", names("host", cutOff)),
      hosts.length > 0 && card("Hosts touched", names("host", hosts)),
      jobs.length > 0 && card("Jobs touched", names("job", jobs)),
    ]),
  ]);
}
