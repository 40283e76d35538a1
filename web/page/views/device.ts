// A switch as its front panel. Any other device is shown in its host.
import { to } from "../address";
import type { Device, Link, LinkEnd, Socket } from "../answers";
import { ask } from "../api";
import { actions, card, columns, h, link, page, quiet } from "../dom";
import { counted, endName, inOrder, rate, words } from "../format";
import { eventList, incidentList, linkTable, momentOf } from "../parts/lists";
import { badge, sign, tile, worstFirst } from "../parts/status";
import type { Scene, Shown } from "../types";
import { hostView } from "./host";

const mostPorts = 256;

function socket(own: LinkEnd, far: LinkEnd | null, cable: Link): HTMLElement {
  const name = `Port ${portName(own)}, ${cable.status}, to ${endName(far)}, ${rate(cable)}`;
  return tile("port", cable, name, own.label ?? own.port, sign(cable.status));
}

function portName({ port, label }: { port: string; label?: string | null }): string {
  return label && label !== port ? `${label} (number ${port})` : port;
}

function emptySocket(port: Socket): HTMLElement {
  const what = port.state === "disabled" ? "disabled" : port.state === "down" ? "unused" : "no link is known";
  const mark = port.state === "disabled" && sign("disabled");
  return h("span", { class: "port", title: `Port ${portName(port)}: ${what}` }, port.label ?? port.port, mark);
}

function panel(device: Device, links: Link[], ports: Socket[]): HTMLElement {
  const sockets = new Map(ports.map((port) => [port.port, emptySocket(port)]));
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
  const device = await ask("devices/{id}", { at }, scene.id).catch(async (error: unknown) => {
    const { items } = await ask("search", { q: scene.id, at });
    if (!items.some(({ kind, exact }) => kind === "host" && exact)) throw error;
  });
  if (!device) return hostView(scene);
  if (device.host) return hostView({ ...scene, id: device.host }, device);
  const [events, ports, inventory] = await Promise.all([
    ask("events", { device: device.id, at, limit: "10" }),
    ask("devices/{id}/ports", { at }, device.id),
    ask("inventory", { at, device: device.id, kind: "switch" }),
  ]);
  const [item] = inventory.items;
  const own = device.links.flatMap(({ a, b }) => [a, b]).find((end) => end?.device === device.id);
  const name = own?.has_namesake ? `${device.name} (${device.id})` : device.name;
  const amiss = worstFirst(device.links).filter(({ status }) => status !== "healthy");
  return page(name, [
    h("h1", {}, name),
    actions(
      !device.seen && badge("unknown", "not seen"),
      h(
        "span",
        { class: "quiet" },
        [
          words(device.kind),
          item?.model ?? device.model,
          item?.firmware && `firmware ${item.firmware}`,
          device.id,
          own?.place,
        ]
          .filter(Boolean)
          .join(" · "),
      ),
      link(to("links", "", { device: device.id }), counted(device.links.length, "link")),
    ),
    item?.notes.map(({ text }) => quiet(`A note: ${text}.`)),
    card(
      "Ports",
      panel(device, device.links, ports.items),
      quiet("A dashed port has no link.", at && " The history does not keep whether such a port was disabled."),
    ),
    amiss.length > 0 && card("Links that are not healthy", linkTable("Links", amiss)),
    columns(
      card("Incidents", incidentList(device.incidents, momentOf(scene), "None is open.")),
      card("What changed", eventList(events.items, "Nothing yet.")),
    ),
  ]);
}
