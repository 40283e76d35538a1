// A switch as its front panel. Any other device is shown in its host.
import { to } from "../address";
import type { Device, Link, LinkEnd } from "../answers";
import { ask } from "../api";
import { actions, card, columns, h, link, page, quiet } from "../dom";
import { counted, endName, inOrder, rate, words } from "../format";
import { eventList, incidentList, linkTable, momentOf } from "../parts/lists";
import { badge, sign, tile, worstFirst } from "../parts/status";
import type { Scene, Shown } from "../types";
import { hostView } from "./host";

const mostPorts = 256;

function socket(own: LinkEnd, far: LinkEnd | null, cable: Link): HTMLElement {
  const name = `Port ${own.port}, ${cable.status}, to ${endName(far)}, ${rate(cable)}`;
  return tile("port", cable, name, own.port, sign(cable.status));
}

function panel(device: Device, links: Link[]): HTMLElement {
  const sockets = new Map<string, HTMLElement>();
  // A port keeps its retired links for a while, so the soundest is put last.
  for (const cable of worstFirst(links)) {
    if (cable.a.device === device.id) sockets.set(cable.a.port, socket(cable.a, cable.b, cable));
    if (cable.b?.device === device.id) sockets.set(cable.b.port, socket(cable.b, cable.a, cable));
  }
  const highest = Math.max(0, ...[...sockets.keys()].map(Number).filter((port) => port <= mostPorts));
  for (let port = 1; port <= highest; port++) {
    if (!sockets.has(`${port}`)) sockets.set(`${port}`, h("span", { class: "port", title: "No link" }, `${port}`));
  }
  const order = [...sockets.keys()].sort(inOrder);
  // As on the switch: odd ports above, even ones below.
  const pairs = order.flatMap((port, index) =>
    index % 2 === 0 ? h("div", {}, sockets.get(port), sockets.get(order[index + 1] ?? "")) : [],
  );
  return h("div", { class: "panel" }, pairs);
}

export async function deviceView(scene: Scene): Promise<Shown> {
  const { at } = scene.query;
  const device = await ask("devices/{id}", { at }, scene.id);
  if (device.host) return hostView({ ...scene, id: device.host });
  const events = await ask("events", { device: device.id, at, limit: "10" });
  const { name } = device;
  const amiss = worstFirst(device.links).filter(({ status }) => status !== "healthy");
  return page(name, [
    h("h1", {}, name),
    actions(
      !device.seen && badge("unknown", "not seen"),
      h("span", { class: "quiet" }, [words(device.kind), device.model, device.id].filter(Boolean).join(" · ")),
      link(to("links", "", { device: device.id }), counted(device.links.length, "link")),
    ),
    card(
      "Ports",
      panel(device, device.links),
      quiet("A dashed port has no link. Ports beyond the last that is cabled are not drawn."),
    ),
    amiss.length > 0 && card("Links that are not healthy", linkTable("Links", amiss)),
    columns(
      card("Incidents", incidentList(device.incidents, momentOf(scene), "None is open.")),
      card("What changed", eventList(events.items, "Nothing yet.")),
    ),
  ]);
}
