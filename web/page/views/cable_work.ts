// The technicians' list.
import { to } from "../address";
import type { CableWork, LinkEnd } from "../answers";
import { ask } from "../api";
import { type Child, h, link, page, quiet, table } from "../dom";
import { counted, endName, number, prose, words } from "../format";
import { saveButton } from "../parts/forms";
import { long } from "../parts/lists";
import type { Scene, Shown } from "../types";

function end(own: LinkEnd | null): Child {
  if (!own) return "not known";
  const label = own.label !== undefined && own.label !== own.port && `label ${own.label}`;
  const marks = [own.place, label, own.serial && `serial ${own.serial}`].filter((mark) => typeof mark === "string");
  return [link(to("device", own.device), endName(own)), marks.map((mark) => h("small", {}, mark))];
}

export async function cableWorkView(scene: Scene): Promise<Shown> {
  const { items: cables, time } = await ask("work", { at: scene.query.at });
  const row = (cable: CableWork): Child[] => [
    h("strong", {}, words(cable.remedy)),
    end(cable.a),
    end(cable.b),
    [cable.part, cable.length_m !== null && h("small", {}, `${number(cable.length_m)} m`)],
    long(link(to("incident", cable.incident), prose(cable.trouble)), h("small", {}, prose(cable.action))),
  ];
  const rows = cables.map(row);
  const file = `cable-work-${time.slice(0, 10)}.csv`;
  return page("Cable work", [
    h("h1", {}, "Cable work"),
    h(
      "div",
      { class: "spread" },
      h("p", {}, `${counted(cables.length, "cable")} ${cables.length === 1 ? "needs" : "need"} a hand.`),
      cables.length > 0 && saveButton("Save as CSV", "work", { at: time, format: "csv" }, file),
    ),
    rows.length > 0 && h("div", { class: "card work" }, table("Cables", ["Do", "End A", "End B", "Part", "Why"], rows)),
    quiet("A cable that is down because its switch or its host is, or that was not read, is not listed."),
  ]);
}
