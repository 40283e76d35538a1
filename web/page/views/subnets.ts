import { to } from "../address";
import type { Subnet, SubnetManager } from "../answers";
import { ask } from "../api";
import { card, type Child, h, link, list, page, quiet, table } from "../dom";
import { counted, number, prose } from "../format";
import { incidentList, momentOf } from "../parts/lists";
import { badge, banner } from "../parts/status";
import type { Scene, Shown, Status } from "../types";

const heardBy: Record<Subnet["events"], string> = {
  none: "Changes show at the next reading.",
  polling: "Between sweeps, the switches' port states are polled.",
  log: "Between sweeps, changes are heard from OpenSM's log.",
  subscription: "Between sweeps, changes are heard from the subnet manager's traps.",
  kernel: "Between sweeps, changes are heard from the kernel.",
};

function statusOf(subnet: Subnet, { state }: SubnetManager): Status {
  if (subnet.stale) return "unknown";
  if (state === "master") return subnet.master ? "healthy" : "failed";
  return state === "standby" ? "healthy" : state === "silent" ? "degraded" : "unknown";
}

function lead({ source, master, standbys, managers, notes, stale }: Subnet): string {
  if (stale) return `${source} is silent, so its managers are not known.`;
  if (notes.some(({ code }) => code === "not_read")) return `The managers of ${source} are not known.`;
  if (master) return `${source} has its master on ${master.name}, and ${counted(standbys.length, "standby")}.`;
  const masters = managers.filter(({ state }) => state === "master").length;
  return `${source} has ${masters === 0 ? "no master" : counted(masters, "master")}.`;
}

function subnetPart(subnet: Subnet): Child {
  const { time, seen_from: from, managers, notes } = subnet;
  const rows = managers.map((manager) => [
    badge(statusOf(subnet, manager), manager.state),
    link(to("device", manager.device), manager.port === "0" ? manager.name : `${manager.name}/${manager.port}`),
    manager.priority === null ? "–" : number(manager.priority),
    manager.activity === null ? "–" : number(manager.activity),
  ]);
  const read = [
    prose(`Read at ${time}`),
    from && [" through ", link(to("device", from.device), `${from.device}/${from.port}`)],
    `. ${heardBy[subnet.events]}`,
  ];
  const remarks = notes.map(({ text }) => prose(`${text.charAt(0).toUpperCase()}${text.slice(1)}.`));
  return [
    banner(subnet.verdict, h("h2", {}, lead(subnet)), read),
    rows.length + remarks.length > 0 &&
      card(
        subnet.stale ? "Subnet managers, as last read" : "Subnet managers",
        rows.length > 0 && table(`Managers of ${subnet.source}`, ["State", "Runs on", "Priority", "Activity"], rows),
        remarks.length > 0 && list(remarks, ""),
      ),
  ];
}

export async function subnetsView(scene: Scene): Promise<Shown> {
  const { items } = await ask("subnets", { at: scene.query.at });
  const incidents = scene.overview.incidents.filter(({ kind }) => kind === "subnet_manager");
  return page("Subnets", [
    h("h1", {}, "InfiniBand subnets"),
    incidents.length > 0 && card("Incidents", incidentList(incidents, momentOf(scene), "")),
    items.length > 0 ? items.map(subnetPart) : quiet("No sweep or dump of a subnet has been read."),
  ]);
}
