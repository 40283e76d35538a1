import { to } from "../address";
import type { ListedReport } from "../answers";
import { ask, pathOf } from "../api";
import { actions, card, type Child, h, link, list, nodes, page } from "../dom";
import { counted, prose } from "../format";
import { sectionCard } from "../parts/document";
import { form, saveButton, timeField, untilField } from "../parts/forms";
import type { Scene, Shown } from "../types";

const mostKept = 30;

function tally({ summary, is_blind: isBlind }: ListedReport): string {
  if (isBlind && summary.opened + summary.recovered === 0) return "Nothing was watched.";
  return `${counted(summary.opened, "incident")} began, ${summary.recovered} recovered, and ${summary.open} open at the end.`;
}

function keptRow(one: ListedReport): Child {
  return [link(to("reports", `${one.id}`), prose(`To ${one.until}`)), h("small", {}, tally(one))];
}

export async function reportsView(scene: Scene): Promise<Shown> {
  const head = [
    h("h1", {}, scene.id ? `Report ${scene.id}` : "Health report"),
    !scene.id && form("Make", [timeField("Since", "since", "1d"), untilField()]),
  ];
  scene.keep(nodes(head));
  const route = scene.id ? "reports/{id}" : "report";
  const parameters = scene.id ? {} : { since: scene.query.since, until: scene.query.until ?? scene.query.at };
  const [report, kept] = await Promise.all([
    ask(`${route}/document`, parameters, scene.id),
    ask("reports", { limit: `${mostKept}` }),
  ]);
  const onShow = scene.id ? {} : { since: report.since, until: report.until };
  const days = `${report.since.slice(0, 10)}-to-${report.until.slice(0, 10)}`;
  const save = (text: string, format: string, ending: string): HTMLElement =>
    saveButton(text, pathOf(route, scene.id), { ...onShow, format }, `report-${days}.${ending}`);
  return page("Reports", [
    head,
    actions(
      save("Save as HTML", "html", "html"),
      save("Save as Markdown", "markdown", "md"),
      save("Save the technicians' list", "csv", "csv"),
    ),
    h(
      "article",
      { class: "stack" },
      h("p", {}, h("strong", {}, report.title)),
      report.lead.map((line) => h("p", {}, line)),
      report.sections.map(sectionCard),
    ),
    card("Kept reports", list(kept.items.map(keptRow), "None has been kept yet.")),
  ]);
}
