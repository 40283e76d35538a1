import { to } from "../address";
import type { Link } from "../answers";
import { ask } from "../api";
import { card, type Child, h, link, page, quiet, table } from "../dom";
import { counted, prose } from "../format";
import { form, timeField, untilField } from "../parts/forms";
import { eventList, firstOf, linkTable, long } from "../parts/lists";
import { pager, paging } from "../parts/pager";
import type { Scene, Shown } from "../types";

const mostListed = 200;

export async function changesView(scene: Scene): Promise<Shown> {
  const head = [
    h("h1", {}, "Changes between two moments"),
    form("Compare", [timeField("From", "since", "the beginning"), untilField("To")]),
  ];
  scene.keep(head);
  const { since = scene.overview.history_begins ?? undefined, until = scene.query.at } = scene.query;
  const [found, events] = await Promise.all([
    ask("diff", { since, until }),
    ask("events", { since, until, ...paging() }),
  ]);
  const rows = found.changes
    .slice(0, mostListed)
    .map(({ kind, thing, text, after }) => [
      kind,
      long(after ? link(to(thing === "link" ? "link" : "device", after.id), prose(text)) : prose(text)),
    ]);
  const linkCard = (title: string, links: Link[]): Child =>
    links.length > 0 &&
    card(
      title,
      linkTable(`Links that ${title.toLowerCase()}`, links.slice(0, mostListed)),
      firstOf(mostListed, links.length),
    );
  const between = card("Events in between, the latest first", eventList(events.items, "None."), pager(events));
  if (scene.query.cursor) return page("Changes", [head, between]);
  return page("Changes", [
    head,
    quiet(
      prose(`The readings of ${found.since} and ${found.until}.`),
      found.not_compared > 0 && ` ${counted(found.not_compared, "link")} could not be compared.`,
    ),
    card(
      "Wiring and rates",
      rows.length > 0 ? table("Changes", ["Change", "What"], rows) : quiet("No difference."),
      firstOf(mostListed, found.changes.length),
    ),
    linkCard("Went bad", found.went_bad),
    linkCard("Recovered", found.recovered),
    between,
  ]);
}
