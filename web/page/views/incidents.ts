import { amended } from "../address";
import { ask } from "../api";
import { actions, card, h, link, page } from "../dom";
import { incidentList, momentOf } from "../parts/lists";
import type { Scene, Shown } from "../types";

export async function incidentsView(scene: Scene): Promise<Shown> {
  const { at, cursor } = scene.query;
  const { items, next } = await ask("incidents", { at, cursor, limit: "100" });
  return page("Incidents", [
    h("h1", {}, "Incidents"),
    card(
      "Open ones first, by harm",
      incidentList(items, momentOf(scene), "There has been none."),
      actions(next && link(amended({ cursor: next }), "Next page")),
    ),
  ]);
}
