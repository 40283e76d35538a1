import { amended, to } from "../address";
import type { Hop, LinkEnd, Path } from "../answers";
import { ask } from "../api";
import { actions, card, type Child, h, link, page, quiet, table } from "../dom";
import { counted, endName, linkName, prose, rate, why } from "../format";
import { field, form } from "../parts/forms";
import { firstOf, linkTable, long } from "../parts/lists";
import { pathVerdict } from "../parts/path_verdict";
import { banner, linkBadge } from "../parts/status";
import type { Scene, Shown } from "../types";

const mostListed = 60;

function findings(path: Path, a: string, b: string): Child {
  const { hops, weakest, troubled } = path;
  const [verdict, lead] = pathVerdict(path);
  // Among equals, none is the weakest.
  const weak = hops.some(({ gbps, status }) => gbps !== weakest?.gbps || status !== weakest.status) ? weakest : null;
  const end = (own: LinkEnd | null): Child => (own ? link(to("device", own.device), endName(own)) : "unnamed");
  const row = (hop: Hop, index: number): Child[] => [
    link(to("link", hop.id), `Hop ${index + 1}`),
    linkBadge(hop),
    end(hop.from),
    end(hop.to),
    rate(hop),
    long(hop.id === weak?.id && h("strong", {}, "Weakest. "), why(hop)),
  ];
  const others = troubled.filter(({ id }) => !hops.some((hop) => hop.id === id));
  return [
    banner(
      verdict,
      h("h2", {}, lead),
      path.equal_paths > 1 && `It is one of ${counted(path.equal_paths, "equal path")}. `,
      weak && `The weakest link is ${linkName(weak)}. `,
      prose(path.basis),
    ),
    actions(link(amended({ a: b, b: a }), "The way back"), link(to("map", "", { a, b }), "Show on the map")),
    hops.length > 0 &&
      card("Hops, in order", table("Hops", ["Link", "Status", "From", "To", "Rate", "Why"], hops.map(row))),
    others.length > 0 &&
      card(
        `${counted(others.length, "link")} in trouble on other paths between them`,
        linkTable("Links in trouble", others.slice(0, mostListed)),
        firstOf(mostListed, others.length),
      ),
  ];
}

export async function pathView(scene: Scene): Promise<Shown> {
  const { a, b, at } = scene.query;
  const head = [
    h("h1", {}, "Path"),
    form("Trace", [
      field("From", "a", "host, adapter or GPU", { required: true }),
      field("To", "b", "host, adapter or GPU", { required: true }),
    ]),
  ];
  scene.keep(head);
  return page("Path", [
    head,
    a && b ? findings(await ask("path", { a, b, at }), a, b) : quiet("Name two hosts to see the links between them."),
  ]);
}
