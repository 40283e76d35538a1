import { to } from "../address";
import type { Device, Link, LinkEnd, ShownHost } from "../answers";
import { ask, Refusal } from "../api";
import { actions, card, type Child, columns, h, link, nodes, page, quiet, table, wideTable } from "../dom";
import { counted, endName, fabricName, gpuFabrics, inOrder, rate, words } from "../format";
import { eventList, incidentList, momentOf } from "../parts/lists";
import { linkBadge, sign, tile, worstFirst } from "../parts/status";
import type { Scene, Shown } from "../types";

type Host = Pick<ShownHost, "name" | "devices" | "links" | "incidents" | "events"> & { sought?: string };

function within(host: Host, name: string): string {
  return name.startsWith(`${host.name} `) ? name.slice(host.name.length + 1) : name;
}

/** The device that the user was looking for stands out. */
function named(host: Host, id: string | undefined, name: string): Child {
  return id !== undefined && id === host.sought ? h("mark", {}, within(host, name)) : within(host, name);
}

function farEnd({ a, b }: Link, device: string): LinkEnd | null {
  return a.device === device ? b : b?.device === device ? a : null;
}

/** The PCIe links above a device. Each leads up by the port that is called "pcie". */
function pcieHops(host: Host, device: string, passed: Link[] = []): Link[] {
  const up = host.links.find(
    (item) =>
      item.fabric === "pcie" &&
      !passed.includes(item) &&
      [item.a, item.b].some((end) => end?.device === device && end.port === "pcie"),
  );
  if (!up) return passed;
  const above = farEnd(up, device);
  return above ? pcieHops(host, above.device, [...passed, up]) : [...passed, up];
}

function gpuMatrix(host: Host): Child {
  const gpus = host.devices.filter(({ kind }) => kind === "gpu").sort((a, b) => inOrder(a.name, b.name));
  if (gpus.length === 0) return quiet("No GPU has been reported. An agent on the host would read them.");
  const peers = new Map<string, string>();
  const between = new Map<string, Link[]>();
  for (const item of host.links.filter(({ fabric }) => gpuFabrics.includes(fabric))) {
    for (const [own, far] of [
      [item.a, item.b],
      [item.b, item.a],
    ]) {
      if (!gpus.some(({ id }) => id === own?.device)) continue;
      peers.set(far?.device ?? "", far ? within(host, far.name) : "unnamed");
      const key = `${own?.device ?? ""} ${far?.device ?? ""}`;
      between.set(key, [...(between.get(key) ?? []), item]);
    }
  }
  const heads = [...peers].sort((a, b) => inOrder(a[1], b[1]));
  const cell = (gpu: Device, peer: string): Child => {
    const links = between.get(`${gpu.id} ${peer}`) ?? [];
    const [worst] = worstFirst(links);
    if (!worst) return null;
    const name = `${links.length}: ${fabricName(worst.fabric)} from ${gpu.name} to ${peers.get(peer) ?? ""}, at worst ${worst.status}`;
    return tile("cell", worst, name, sign(worst.status), `${links.length}`);
  };
  return [
    table(
      "Links between GPUs",
      ["GPU", ...heads.map(([, name]) => name)],
      gpus.map((gpu) => [named(host, gpu.id, gpu.name), ...heads.map(([peer]) => cell(gpu, peer))]),
    ),
    quiet(
      heads.length > 0
        ? "Each cell counts the links between two, and leads to the worst."
        : "No link between them has been reported.",
    ),
  ];
}

function pcieTree(host: Host): Child {
  const links = host.links.filter(({ fabric }) => fabric === "pcie");
  if (links.length === 0) return quiet("Its PCIe tree has not been reported.");
  const drawn = new Set<string>();
  const branch = (id: string, name: string, up?: Link): Child => {
    if (drawn.has(id)) return null;
    drawn.add(id);
    const below = links.flatMap((item) => {
      const far = farEnd(item, id);
      return far ? { far, item } : [];
    });
    const branches = nodes(
      below.sort((a, b) => inOrder(a.far.name, b.far.name)).map(({ far, item }) => branch(far.device, far.name, item)),
    );
    // What is above a link with no far end was not reported.
    const uplinks = [...(up ? [up] : []), ...links.filter(({ a, b }) => a.device === id && !b)].map((item) =>
      h(
        "a",
        { class: `cell ${item.status}`, href: to("link", item.id), title: item.status },
        sign(item.status),
        rate(item),
        item.status !== "healthy" && `, ${item.status}`,
      ),
    );
    return h("li", {}, h("span", {}, named(host, id, name)), uplinks, branches.length > 0 && h("ul", {}, branches));
  };
  // From the CPUs down; then whatever hangs on none of them.
  const rank = ({ kind }: Device): number => (kind === "cpu" ? 0 : kind === "bridge" ? 1 : 2);
  const roots = host.devices
    .filter(({ id }) => links.some(({ a, b }) => a.device === id || b?.device === id))
    .sort((a, b) => rank(a) - rank(b))
    .map(({ id, name }) => branch(id, name));
  return h("ul", { class: "tree" }, roots);
}

function weakestHop(cable: Link, hops: Link[]): Child {
  const [worst = cable] = worstFirst([cable, ...hops.filter(({ reasons }) => reasons[0]?.code !== "not_monitored")]);
  return [linkBadge(worst), worst !== cable && h("small", {}, link(to("link", worst.id), `PCIe, ${rate(worst)}`))];
}

function adapters(host: Host): Child {
  const own = new Set(host.devices.map(({ id }) => id));
  const cables = host.links
    .filter(({ fabric }) => fabric !== "pcie" && !gpuFabrics.includes(fabric))
    .map((item) => (own.has(item.a.device) ? { item, near: item.a, far: item.b } : { item, near: item.b, far: item.a }))
    .sort((a, b) => inOrder(endName(a.near), endName(b.near)));
  if (cables.length === 0) return quiet("No network link has been reported.");
  return wideTable(
    "Adapters",
    ["Status", "Adapter's link", "Rate", "Leads to"],
    cables.map(({ item, near, far }) => [
      weakestHop(item, pcieHops(host, near?.device ?? "")),
      link(to("link", item.id), named(host, near?.device, endName(near))),
      rate(item),
      far ? link(to("device", far.device), endName(far)) : "unnamed",
    ]),
  );
}

export async function hostView(scene: Scene, sought?: Device): Promise<Shown> {
  const found = await ask("show", { thing: scene.id, at: scene.query.at });
  if (found.thing !== "host" && found.thing !== "device") throw new Refusal(404, `There is no host “${scene.id}”.`);
  // A host of one adapter may share its name with it.
  const whole = found.thing === "host" ? found : { ...found, name: scene.id, devices: [found] };
  const host: Host = { ...whole, sought: sought?.id };
  const ends = host.links.flatMap(({ a, b }) => [a, b]);
  const place = found.thing === "host" ? found.place : ends.find((end) => end?.device === found.id)?.place;
  return page(host.name, [
    h("h1", {}, host.name),
    actions(
      h("span", { class: "quiet" }, place ? `host in ${place}` : "host"),
      link(to("links", "", { host: host.name }), counted(host.links.length, "link")),
      link(to("path", "", { a: host.name }), "Path to another host"),
      link(to("triage", "", { hosts: host.name }), "Triage"),
    ),
    sought && h("p", {}, named(host, sought.id, sought.name), ` is this host's ${words(sought.kind)} ${sought.id}.`),
    host.incidents.length > 0 && card("Incidents", incidentList(host.incidents, momentOf(scene), "")),
    columns(
      [
        card("GPUs and their links", gpuMatrix(host)),
        card("Adapters and their leaves", adapters(host)),
        card("What changed", eventList(host.events.slice(0, 6), "Nothing yet.")),
      ],
      card("PCIe tree", pcieTree(host)),
    ),
  ]);
}
