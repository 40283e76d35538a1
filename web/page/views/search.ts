import { to } from "../address";
import type { Hit } from "../answers";
import { ask } from "../api";
import { card, h, link, list, page } from "../dom";
import { counted, prose, words } from "../format";
import { firstOf } from "../parts/lists";
import type { Scene, Shown } from "../types";

function addressOf({ kind, id }: Hit): string {
  if (kind === "job") return to("triage", "", { job: id });
  return to(["host", "link", "incident"].includes(kind) ? kind : "device", id);
}

export async function searchView({ query: { q = "", at } }: Scene): Promise<Shown> {
  const { items, count } = await ask("search", { q, at });
  const [only, other] = items.filter((hit) => hit.exact);
  // Replaced, so that the back button does not lead here and forward again.
  if (only && !other) location.replace(addressOf(only));
  const rows = items.map((hit) => [
    link(addressOf(hit), prose(hit.name)),
    h("small", {}, words(hit.kind), hit.id !== hit.name && ` · ${hit.id}`, hit.place && ` · ${hit.place}`),
  ]);
  return page("Search", [
    h("h1", {}, `Search for “${q}”`),
    card(
      only || count === 0
        ? counted(count, "match", "matches")
        : "Nothing has that very name. Did you mean one of these?",
      list(
        rows,
        "Try a part of a name, a GUID, a port such as leaf0001/21, a PCI address, a serial number, a rack or a job's id.",
      ),
      firstOf(items.length, count),
    ),
  ]);
}
