import { to } from "../address";
import type { InventoryGroup, InventoryItem } from "../answers";
import { ask } from "../api";
import { card, type Child, h, link, page, quiet, wideTable } from "../dom";
import { counted, number, words } from "../format";
import { choice, field, form, saveButton } from "../parts/forms";
import { firstOf, long } from "../parts/lists";
import { pager, paging } from "../parts/pager";
import type { Scene, Shown } from "../types";

const mostGroups = 20;
const unread = "not read";

function modelOf({ model, part }: Pick<InventoryItem, "model" | "part">): string {
  return [model, part !== null && !model?.includes(part) && part].filter(Boolean).join(", ") || unread;
}

function itemRow(item: InventoryItem): Child[] {
  const name = item.ports.length > 0 ? `${item.name}/${item.ports.join(",")}` : item.name;
  return [
    [
      link(to("device", item.device), name),
      item.host === null && h("div", { class: "quiet" }, item.device),
      !item.seen && h("small", {}, " (not seen now)"),
    ],
    words(item.kind),
    modelOf(item),
    item.serial ?? unread,
    item.firmware ?? unread,
    item.temperature_c === null ? unread : `${number(item.temperature_c)} °C`,
    item.notes.map(({ text }) => long(text)),
  ];
}

function groupRow(group: InventoryGroup): Child[] {
  return [number(group.count), group.firmware ?? unread, words(group.kind), modelOf(group)];
}

export async function inventoryView(scene: Scene): Promise<Shown> {
  const head = [
    h("h1", {}, "Inventory"),
    form("Filter", [
      choice("Kind", "kind", { "": "Any", switch: "Switches", adapter: "Adapters", gpu: "GPUs", module: "Modules" }),
      choice("Notes", "note", {
        "": "Any or none",
        firmware_differs: "Older firmware",
        firmware_unusual: "Unusual firmware",
        shared_description: "Shared description",
      }),
      field("Hosts", "host", "gpu[0001-0016]"),
      field("Device", "device", "name or GUID"),
    ]),
  ];
  scene.keep(head);
  const { at, kind, note, host, device, cursor } = scene.query;
  const filter = { at, kind, note, host, device };
  const found = await ask("inventory", { ...filter, sort: "notes", ...paging() });
  const { items, groups, devices, modules, noted } = found;
  const headings = ["Name", "Kind", "Model", "Serial", "Firmware", "Temperature", "Notes"];
  return page("Inventory", [
    head,
    h(
      "div",
      { class: "spread" },
      h("p", {}, `${counted(devices, "device")} and ${counted(modules, "module")}, ${number(noted)} with a note.`),
      saveButton("Save as CSV", "inventory", { ...filter, limit: "100000", format: "csv" }, "inventory.csv"),
    ),
    !cursor &&
      groups.length > 1 &&
      card(
        "By model and firmware",
        wideTable(
          "By model and firmware",
          ["Count", "Firmware", "Kind", "Model"],
          groups.slice(0, mostGroups).map(groupRow),
        ),
        firstOf(mostGroups, groups.length),
      ),
    items.length > 0 ? card("Items", wideTable("Items", headings, items.map(itemRow))) : quiet("Nothing matches."),
    pager(found, devices + modules),
  ]);
}
