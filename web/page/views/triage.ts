import { to } from "../address";
import type { Suspect, Triage } from "../answers";
import { ask } from "../api";
import { actions, card, type Child, h, link, list, page, quiet, table } from "../dom";
import { counted, prose, words } from "../format";
import { field, form, timeField, untilField } from "../parts/forms";
import { firstOf, incidentList, linkTo, long } from "../parts/lists";
import { badge, banner } from "../parts/status";
import type { Scene, Shown } from "../types";

const mostListed = 100;
const presentMs = 60_000; // a window that ended longer ago is of the past

/** When it was at its worst in the window. */
function momentOf({ evidence, status }: Suspect, { since, until }: Triage): string {
  const time = (evidence.findLast(({ kind }) => kind === status) ?? evidence.at(-1))?.time ?? until;
  return Date.parse(time) < Date.parse(since) ? since : time;
}

function suspects(title: string, all: Suspect[], found: Triage, isPast: boolean): Child {
  if (all.length === 0) return null;
  const rows = all
    .slice(0, mostListed)
    .map((item) => [
      badge(item.status),
      linkTo(item, isPast ? { at: momentOf(item, found) } : {}),
      words(item.where),
      long(prose(item.evidence.map(({ text }) => text).join("; "))),
    ]);
  return card(title, table(title, ["At worst", "Link", "Where", "Evidence"], rows), firstOf(mostListed, all.length));
}

function findings(found: Triage, job: string | undefined, now: string): Child {
  const isPast = Date.parse(now) - Date.parse(found.until) > presentMs;
  const then = isPast ? { at: found.until } : {};
  const { suspect_count: count, coverage } = found;
  const checked = `${counted(found.links_checked, "link")} of ${counted(found.hosts.length, "host")}`;
  const lead =
    count > 0
      ? `${counted(count, "suspect")} among ${checked}.`
      : `No suspect among ${checked}${coverage.complete ? "." : ", but not all was seen."}`;
  const lost = found.routes_lost ? "Some routes between these hosts do not arrive now. " : "";
  const verdict = count > 0 || found.routes_lost ? "critical" : coverage.complete ? "ok" : "warning";
  const gaps = coverage.not_covered.slice(0, mostListed).map(({ text }) => prose(text));
  return [
    banner(verdict, h("h2", {}, lost + lead), prose(`From ${found.since} to ${found.until}. ${found.basis}`)),
    job &&
      actions(
        link(to("map", "", { job, ...then }), "Show the job on the map"),
        link(to("job", job), "Its traffic and errors"),
      ),
    suspects("Suspects, the likeliest first", found.suspects, found, isPast),
    suspects("On links that only traffic between rails takes", found.between_rails, found, isPast),
    found.just_after.length > 0 &&
      card(
        "Found by the first sample afterwards",
        list(
          found.just_after.map((item) => linkTo(item, then)),
          "",
        ),
      ),
    found.incidents.length > 0 &&
      card("Incidents", incidentList(found.incidents.slice(0, mostListed), found.until, "", then)),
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
      timeField("Since", "since", "1h, or a time"),
      untilField(),
    ]),
  ];
  scene.keep(head);
  const found =
    (hosts ?? job) ? await ask("triage", { hosts, job, since, until: until ?? (job ? undefined : at) }) : undefined;
  return page("Triage", [
    head,
    found
      ? findings(found, job, scene.overview.now)
      : quiet("Name a job's hosts as Slurm lists them, or a job that fabscope was told of."),
  ]);
}
