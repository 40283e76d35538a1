import { to } from "../address";
import type { Suspect, Triage } from "../answers";
import { ask } from "../api";
import { actions, card, type Child, h, link, list, page, quiet, table } from "../dom";
import { counted, prose, words } from "../format";
import { field, form } from "../parts/forms";
import { incidentList, linkTo, long } from "../parts/lists";
import { badge, banner } from "../parts/status";
import type { Scene, Shown } from "../types";

const mostListed = 100;

function suspects(title: string, all: Suspect[]): Child {
  if (all.length === 0) return null;
  const rows = all
    .slice(0, mostListed)
    .map((item) => [
      badge(item.status),
      linkTo(item),
      words(item.where),
      long(prose(item.evidence.map(({ text }) => text).join("; "))),
    ]);
  const rest = all.length > mostListed && quiet(`These are the first ${mostListed}.`);
  return card(title, table(title, ["At worst", "Link", "Where", "Evidence"], rows), rest);
}

function findings(found: Triage, job: string | undefined): Child {
  const { suspect_count: count, coverage } = found;
  const checked = `${counted(found.links_checked, "link")} of ${counted(found.hosts.length, "host")}`;
  const lead =
    count > 0
      ? `${counted(count, "suspect")} among ${checked}.`
      : `No suspect among ${checked}${coverage.complete ? "." : ", but not all was seen."}`;
  const verdict = count > 0 ? "critical" : coverage.complete ? "ok" : "warning";
  const gaps = coverage.not_covered.slice(0, mostListed).map(({ text }) => prose(text));
  return [
    banner(verdict, h("h2", {}, lead), prose(`From ${found.since} to ${found.until}. ${found.basis}`)),
    job && actions(link(to("map", "", { job }), "Show the job on the map")),
    suspects("Suspects, the likeliest first", found.suspects),
    suspects("On links that only traffic between rails takes", found.between_rails),
    found.just_after.length > 0 && card("Found by the first sample afterwards", list(found.just_after.map(linkTo), "")),
    found.incidents.length > 0 &&
      card("Incidents", incidentList(found.incidents.slice(0, mostListed), found.until, "")),
    !coverage.complete && card("Not covered", list(gaps, "")),
  ];
}

export async function triageView(scene: Scene): Promise<Shown> {
  const { hosts, job, since, until, at } = scene.query;
  const head = [
    h("h1", {}, "Was it the fabric?"),
    form("Triage", [
      field("Hosts", "hosts", "gpu[0001-0016]"),
      field("Or a job", "job", "id"),
      field("Since", "since", "1h, or a time"),
      field("Until", "until", at ? "the moment shown" : "now"),
    ]),
  ];
  scene.keep(head);
  const found =
    (hosts ?? job) ? await ask("triage", { hosts, job, since, until: until ?? (job ? undefined : at) }) : undefined;
  return page("Triage", [
    head,
    found ? findings(found, job) : quiet("Name a job's hosts as Slurm lists them, or a job that fabscope was told of."),
  ]);
}
