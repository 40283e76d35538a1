// The words on the map: the names of tiers and nodes, and the size of each bundle.
import type { MapNode } from "../answers";
import { h } from "../dom";
import { counted } from "../format";
import type { Rail } from "./bundles";
import { type Point, put, type Room, type Space } from "./map_space";

export type NameKind = "chosen" | "near" | "other";

const height = 15;
const gap = 8;
const mostLetters = 24;

/** Each node's name, in full and for the map. Where names clash, the GUID or its end tells them apart. */
export function namesOf(nodes: MapNode[]): { full: string; brief: string }[] {
  // Long names tend to differ at their ends.
  const cut = (name: string): string =>
    name.length > mostLetters ? `${name.slice(0, 9)}…${name.slice(10 - mostLetters)}` : name;
  const names = nodes.map((node) => ({ node, plain: node.short_name ?? node.name }));
  const uses = new Map<string, number>();
  for (const { plain } of names) {
    for (const name of new Set([plain, cut(plain)])) uses.set(name, (uses.get(name) ?? 0) + 1);
  }
  return names.map(({ node, plain }) => {
    const brief = cut(plain);
    const guid = node.id.replace(/^ib:/, "");
    return {
      full: uses.get(plain) === 1 ? plain : `${plain} (${guid})`,
      brief: uses.get(brief) === 1 ? brief : `${plain.slice(0, 9).trim()} …${guid.slice(-6)}`,
    };
  });
}

function tierName(tier: number, top: number): string {
  return tier === 1 && top === 1 ? "Switches" : (["Hosts", "Leaves", "Spines", "Cores"][tier] ?? `Tier ${tier}`);
}

const ruler = document.createElement("canvas").getContext("2d");
const widths = new Map<string, number>();

function widthOf(text: string): number {
  let width = widths.get(text);
  if (width === undefined && ruler) {
    ruler.font = "600 11px system-ui, sans-serif";
    widths.set(text, (width = ruler.measureText(text).width + gap));
  }
  return width ?? 0;
}

/** Words go where there is room, so the first to ask are the most likely to be shown. */
export class Labels {
  readonly elements: HTMLElement[] = [];

  constructor(
    private readonly space: Space,
    private readonly room: Room<object>,
  ) {}

  addTiers(): void {
    const tiers = [...this.space.inTier.keys()];
    const top = Math.max(...tiers);
    for (const y of tiers) {
      const places = [-20, 36, -36].map((offset) => ({ x: 0, y: this.space.at({ x: 0, y }).y + offset }));
      this.add("tier", tierName(y, top), places);
    }
  }

  addRail({ from, to, cables }: Rail): void {
    const [start, end] = [this.space.at(from), this.space.at(to)];
    const [left, right] = [Math.max(start.x, 0), Math.min(end.x, this.space.width)];
    const text = counted(cables, "cable");
    if (right - left > 2 * gap + widthOf(text)) this.add("bundle", text, [{ x: (left + right) / 2, y: start.y }]);
  }

  /** One of a few lit names may stand further off, where the place under its node is taken. */
  addName(text: string, node: MapNode, kind: NameKind, areFewLit: boolean): HTMLElement | undefined {
    const { x, y } = this.space.at(node);
    const room = this.space.roomIn(node.y);
    const offsets = kind === "other" ? (room > 40 ? [17, -18] : [17]) : areFewLit ? [17, -18, 32, -33, 47] : [17, 32];
    const places = offsets.map((offset) => ({ x, y: y + offset }));
    // A name that the edge would push aside might be taken for its neighbour's.
    const push = widthOf(text) / 2 - Math.min(x, this.space.width - x);
    if (kind === "other" && push > room / 2) return undefined;
    return this.add(`name ${kind}`, text, places);
  }

  private add(kind: string, text: string, places: Point[]): HTMLElement | undefined {
    const width = widthOf(text);
    const place = places
      .map(({ x, y }) => ({ x: Math.min(Math.max(x, width / 2), this.space.width - width / 2), y }))
      .find((at) => !this.room.ownerAt(at, width, height));
    if (!place) return undefined;
    const element = put(h("span", { class: kind }, text), place);
    this.room.take(place, width, height, element);
    this.elements.push(element);
    return element;
  }
}
