// What stands beside the map: the selected node's neighbours, a path's hops, and the links of a mark.
import { amended, to } from "../address";
import type { FabricMap, Link, LinkEnd, MapCable, MapNode, Path } from "../answers";
import { card, type Child, h, link, list, quiet } from "../dom";
import { counted, endName, prose, rate, why } from "../format";
import { namesOf } from "./labels";
import { linkTo } from "./lists";
import { banner, linkBadge } from "./status";
import { pathVerdict } from "./path_verdict";

const mostOfAMark = 100;

function linkRow(item: Link, title: Child): Child {
  return [h("div", { class: "cable" }, linkBadge(item), title), item.status !== "healthy" && h("small", {}, why(item))];
}

export function selectionCard({ nodes, selected }: FabricMap): Child {
  const node = selected && nodes[selected.node];
  if (!node) return undefined;
  const names = namesOf(nodes);
  // A host has several adapters, so its port's number is not enough.
  const portOf = (end: LinkEnd | null, index: number | null): string => {
    if (!end) return "unknown";
    const owner = nodes[index ?? -1];
    if (owner?.kind !== "host") return owner ? `port ${end.label ?? end.port}` : endName(end);
    return `${end.name.startsWith(`${owner.name} `) ? end.name.slice(owner.name.length + 1) : end.name}/${end.port}`;
  };
  const byNeighbour = new Map<number | null, MapCable[]>();
  for (const cable of selected.cables)
    byNeighbour.set(cable.neighbour, [...(byNeighbour.get(cable.neighbour) ?? []), cable]);
  // A neighbour's link and the card that it opens share an id, so the focus stays in the card.
  const about = (own: MapNode, href: string, text?: string): Child => h("a", { id: `node-${own.id}`, href }, text);
  const rows = [...byNeighbour].map(([index, cables]) => {
    const far = nodes[index ?? -1];
    const ports = ({ id, from, to: end }: MapCable): Child =>
      link(to("link", id), `${portOf(from, selected.node)} to ${portOf(end, index)}`);
    const title = !far
      ? "Far end not known"
      : far === node
        ? "Itself"
        : about(far, amended({ select: far.id }), names[index ?? -1]?.full);
    const place = cables.find((cable) => cable.to?.place)?.to?.place;
    return [h("h3", {}, title), place && h("small", {}, place), cables.map((cable) => linkRow(cable, ports(cable)))];
  });
  const neighbours = [...byNeighbour.keys()].filter((index) => index !== null).length;
  return card(
    names[selected.node]?.full ?? node.name,
    quiet(
      selected.place && `In ${selected.place}. `,
      `${counted(selected.cables.length, "cable")} to ${counted(neighbours, "neighbour")}. `,
      about(node, to(node.kind === "host" ? "host" : "device", node.id), `Open the ${node.kind}`),
    ),
    list(rows, "No cable of it has been read."),
  );
}

export function pathCards(path: Path, address: string): Child {
  const [verdict, sentence] = pathVerdict(path);
  const rows = path.hops.map((hop, index) => [
    linkRow(hop, [link(to("link", hop.id), `Hop ${index + 1}`), h("small", {}, rate(hop))]),
    h("small", {}, `${endName(hop.from)} to ${endName(hop.to)}`),
  ]);
  return [
    banner(verdict, h("h2", {}, sentence), prose(path.basis), " ", link(address, "Open the path")),
    rows.length > 0 && card("Hops, in order", list(rows, "")),
  ];
}

export function markCard(links: Link[]): HTMLElement {
  const rows = links.slice(0, mostOfAMark).map((item) => linkRow(item, linkTo(item)));
  const element = card(
    `${counted(links.length, "link")} at this mark`,
    list(rows, ""),
    links.length > mostOfAMark && quiet(`These are the worst ${mostOfAMark}. Zoom in to part the mark.`),
  );
  element.id = "map-mark";
  element.tabIndex = -1;
  return element;
}
