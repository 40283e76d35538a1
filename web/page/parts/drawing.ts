// Draws the server's layout with WebGL. The marks on bad links are HTML, so that a keyboard reaches them.
import Graph from "graphology";
import Sigma from "sigma";
import { go, to } from "../address";
import type { FabricMap } from "../answers";
import { colour, h } from "../dom";
import { linkName, why } from "../format";
import { Labels } from "./labels";
import { sign } from "./status";

interface Point {
  x: number;
  y: number;
}

export const loadSteps = [0.25, 0.5, 0.75, Infinity];
const mostMarks = 150;

export function hasWebGl(): boolean {
  const context = document.createElement("canvas").getContext("webgl");
  context?.getExtension("WEBGL_lose_context")?.loseContext();
  return context !== null;
}

function tierName(tier: number, top: number): string {
  return tier === 1 && top === 1 ? "Switches" : (["Hosts", "Leaves", "Spines", "Cores"][tier] ?? `Tier ${tier}`);
}

function keyOf(pins: HTMLElement[]): string {
  return pins.map((pin) => pin.textContent + (pin.getAttribute("href") ?? "")).join();
}

export class Drawing {
  private readonly graph = new Graph({ multi: true, type: "undirected" });
  private readonly overlay = h("div", { class: "overlay" });
  private readonly sigma: Sigma;
  private readonly observer = new ResizeObserver(() => this.draw(this.picture));
  private pins: { element: HTMLElement; at: Point; lift?: number }[] = [];

  constructor(
    private readonly box: HTMLElement,
    private picture: FabricMap,
  ) {
    const canvas = h("div", { class: "canvas", "aria-hidden": "true" });
    box.append(canvas, this.overlay);
    const labels = new Labels();
    this.sigma = new Sigma(this.graph, canvas, {
      allowInvalidContainer: true,
      zIndex: true,
      stagePadding: 36,
      minEdgeThickness: 0.8,
      maxCameraRatio: 1.2,
      minCameraRatio: 0.005,
      enableCameraRotation: false,
      zoomToSizeRatioFunction: (ratio) => ratio ** 0.2,
      labelRenderedSizeThreshold: 0,
      labelGridCellSize: 40,
      labelDensity: 1,
      defaultDrawNodeLabel: (context, node) => labels.offer(context, node),
      defaultDrawNodeHover: (context, node) => labels.drawOver(context, node),
    });
    this.sigma.on("clickNode", ({ node }) => {
      const picked = this.picture.nodes[Number(node)];
      if (picked) go(to(picked.kind === "host" ? "host" : "device", picked.id));
    });
    this.sigma.on("enterNode", () => canvas.classList.add("pointing"));
    this.sigma.on("leaveNode", () => canvas.classList.remove("pointing"));
    this.sigma.on("afterRender", () => labels.drawOffered());
    this.sigma.on("afterRender", () => this.placePins());
    box.addEventListener("keydown", (event) => this.steer(event));
    this.observer.observe(box);
  }

  draw(picture: FabricMap): void {
    this.picture = picture;
    const top = picture.nodes.reduce((most, { y }) => Math.max(most, y), 1);
    // The tiers fill the box, whatever its shape.
    const width = ((top + 0.3) * Math.max(this.box.clientWidth - 72, 1)) / Math.max(this.box.clientHeight - 72, 1);
    const spot = ({ x, y }: Point): Point => ({ x: x * width, y });
    this.graph.clear();
    this.addNodes(spot);
    this.addEdges();
    this.sigma.setCustomBBox({ x: [0, width], y: [0, top + 0.3] });
    const tiers = [...new Set(picture.nodes.map(({ y }) => y))].map((y) => ({
      element: h("span", { class: "tier" }, tierName(y, top)),
      at: { x: 0, y },
    }));
    const pins = [...tiers, ...this.marks(spot)];
    const drawn = pins.map(({ element }) => element);
    const shown = [...this.overlay.children] as HTMLElement[];
    // The same marks stay, and so does the focus on one.
    if (keyOf(drawn) === keyOf(shown)) {
      this.pins = pins.map((pin, index) => ({ ...pin, element: shown[index] ?? pin.element }));
    } else {
      this.pins = pins;
      this.overlay.replaceChildren(...drawn);
    }
    this.sigma.refresh();
  }

  zoom(factor: number): void {
    const camera = this.sigma.getCamera();
    camera.setState(factor === 0 ? { x: 0.5, y: 0.5, ratio: 1 } : { ratio: camera.ratio / factor });
  }

  destroy(): void {
    this.observer.disconnect();
    this.sigma.kill();
  }

  private addNodes(spot: (point: Point) => Point): void {
    const { nodes, hubs, amiss, lit } = this.picture;
    // Where labels compete for room, the ends of links of interest get it.
    const named = new Set([...amiss, ...lit].flatMap(({ nodes: ends }) => ends ?? []));
    const inTier = new Map<number, number>();
    for (const { y } of nodes) inTier.set(y, (inTier.get(y) ?? 0) + 1);
    const color = colour("node");
    nodes.forEach((node, index) => {
      const room = this.box.clientWidth / (inTier.get(node.y) ?? 1);
      const size = Math.min(Math.max(room / 3, 1.2), node.kind === "switch" ? 8 : 5) + (named.has(index) ? 1 : 0);
      this.graph.addNode(index, { ...spot(node), size, color, label: node.name });
    });
    hubs.forEach((hub, index) => this.graph.addNode(`hub${index}`, { ...spot(hub), size: 0.5, color: colour("wire") }));
  }

  private addEdges(): void {
    const { spokes, amiss, lit } = this.picture;
    const wire = colour("wire");
    const loads = loadSteps.map((_, step) => colour(`load-${step}`));
    for (const { node, hub, links, share } of spokes) {
      const step = share === null ? -1 : loadSteps.findIndex((limit) => share < limit);
      const size = step >= 0 ? 1 + step * 0.7 : spokes.length > 500 ? 1 : Math.min(1.6 + links / 30, 3);
      this.graph.addEdge(node, `hub${hub}`, { size, color: loads[step] ?? wire, zIndex: step });
    }
    const add = (ends: number[] | null, color: string, size: number, zIndex: number): void => {
      if (ends && ends[0] !== ends[1]) this.graph.addEdge(ends[0], ends[1], { size, color, zIndex });
    };
    const accent = colour("lit");
    for (const { nodes } of lit) add(nodes, accent, lit.length > 100 ? 1 : lit.length > 8 ? 2.5 : 8, 5);
    for (const { nodes, status } of amiss) add(nodes, colour(status), amiss.length > 100 ? 1.2 : 3, 6);
  }

  private marks(spot: (point: Point) => Point): Drawing["pins"] {
    const { nodes, amiss, lit } = this.picture;
    const isLit = new Set(lit.map(({ id }) => id));
    const taken = new Set<string>();
    return amiss
      .flatMap((link) => {
        const [a, b] = (link.nodes ?? []).map((index) => nodes[index]);
        // The worst link between two nodes stands for the others.
        if (!a || !b || taken.has(`${a.id} ${b.id}`)) return [];
        taken.add(`${a.id} ${b.id}`);
        const name = `${link.status}: ${linkName(link)}`;
        const kind = `mark ${link.status}${lit.length > 0 && !isLit.has(link.id) ? " dim" : ""}`;
        const title = `${name}\n${why(link)}`;
        const element = h(
          "a",
          { class: kind, href: to("link", link.id), "aria-label": name, title },
          sign(link.status),
        );
        return { element, at: spot({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 }), lift: a === b ? 16 : 0 };
      })
      .slice(0, mostMarks);
  }

  private placePins(): void {
    for (const { element, at, lift } of this.pins) {
      const { x, y } = this.sigma.graphToViewport(at);
      element.style.top = `${y - (lift ?? 0)}px`;
      if (lift !== undefined) element.style.left = `${x}px`;
    }
  }

  private steer(event: KeyboardEvent): void {
    const camera = this.sigma.getCamera();
    const pan = (x: number, y: number): void =>
      void camera.setState({ x: camera.x + (x * camera.ratio) / 8, y: camera.y + (y * camera.ratio) / 8 });
    const moves: Record<string, () => void> = {
      "+": () => this.zoom(1.6),
      "-": () => this.zoom(1 / 1.6),
      "0": () => this.zoom(0),
      ArrowLeft: () => pan(-1, 0),
      ArrowRight: () => pan(1, 0),
      ArrowUp: () => pan(0, 1),
      ArrowDown: () => pan(0, -1),
    };
    const move = event.ctrlKey || event.metaKey || event.altKey ? undefined : moves[event.key];
    if (move) event.preventDefault();
    move?.();
  }
}
