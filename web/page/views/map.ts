import { amended, to } from "../address";
import { ask } from "../api";
import { actions, card, h, link, nodes, page, quiet, redraw } from "../dom";
import { counted, number, prose } from "../format";
import { Drawing, hasWebGl, loadSteps } from "../parts/drawing";
import { button, choice, field, form } from "../parts/forms";
import { linkTable } from "../parts/lists";
import { badge } from "../parts/status";
import { type Scene, type Shown, statuses } from "../types";

const mostListed = 50;

function legend(byLoad: boolean): HTMLElement {
  const swatch = (kind: string, text: string): HTMLElement => h("span", {}, h("i", { class: `swatch ${kind}` }), text);
  return actions(
    statuses.filter((status) => status !== "healthy").map((status) => badge(status)),
    byLoad &&
      loadSteps.map((limit, step) =>
        swatch(`load-${step}`, limit < 1 ? `under ${limit * 100}%` : "more, on a bundle's busiest link"),
      ),
    swatch("wire", byLoad ? "load not read" : "cables, bundled"),
  );
}

function controls(scene: Scene): HTMLElement {
  const incidents = scene.overview.incidents.map(({ id, summary }) => [id, prose(summary).slice(0, 70)] as const);
  return form("Show", [
    choice("Colour by", "by", { "": "Health", load: "Load" }),
    choice("Incident", "incident", { "": "None", ...Object.fromEntries(incidents) }),
    field("Job", "job", "id"),
    field("Path from", "a", "host or switch"),
    field("Path to", "b", "host or switch"),
  ]);
}

export async function mapView(scene: Scene): Promise<Shown> {
  const { at, by, incident, job, a, b } = scene.query;
  const parameters = { at, by, incident, job, a, b };
  const head = [h("h1", {}, "Map"), controls(scene)];
  scene.keep(head);
  let picture = await ask("map", parameters);
  if (picture.nodes.length === 0) return page("Map", [h("h1", {}, "Map"), quiet("There is nothing to draw yet.")]);
  const below = h("div", { class: "stack" });
  const lit = h("p", { class: "quiet", role: "status" });
  const describe = (): void => {
    const { amiss, amiss_count: count } = picture;
    const chosen = Boolean(incident ?? job ?? a);
    const off = { incident: undefined, job: undefined, a: undefined, b: undefined };
    lit.replaceChildren(
      ...nodes(chosen && [`${counted(picture.lit.length, "link")} lit. `, link(amended(off), "Clear")]),
    );
    redraw(below, [
      card(
        count > 0 ? `${counted(count, "link")} with faults` : "No link has a fault",
        count > 0 && linkTable("Links with faults", amiss.slice(0, mostListed)),
        quiet(
          count > mostListed &&
            `These are the worst ${mostListed}; the map marks up to 150 places and draws ${number(amiss.length)} links. `,
          link(to("links"), "All links"),
        ),
      ),
    ]);
  };
  describe();

  let drawing: Drawing | undefined;
  const box = h("div", {
    class: "map",
    tabindex: "0",
    role: "group",
    "aria-label": "Map. The arrow keys move it, plus and minus zoom, and 0 fits it.",
  });
  const drawable = hasWebGl();
  if (drawable) {
    scene.whenShown(() => {
      drawing = new Drawing(box, picture);
      return () => drawing?.destroy();
    });
  }
  const zoom = actions(
    button("Zoom in", () => drawing?.zoom(1.6)),
    button("Zoom out", () => drawing?.zoom(1 / 1.6)),
    button("Fit", () => drawing?.zoom(0)),
  );
  return {
    title: "Map",
    body: nodes(
      head,
      lit,
      drawable
        ? [box, h("div", { class: "spread" }, legend(by === "load"), zoom)]
        : h("p", { class: "advice" }, "This browser has no WebGL, so the map is shown as a table."),
      below,
    ),
    update: async () => {
      picture = await ask("map", parameters);
      if (box.isConnected) drawing?.draw(picture);
      describe();
    },
  };
}
