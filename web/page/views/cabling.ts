import { amended, go, to } from "../address";
import type { CablingFault, PlanCounts, Spot } from "../answers";
import { ask, askAbout, Refusal } from "../api";
import { actions, card, type Child, h, link, list, page, quiet, table } from "../dom";
import { counted, number, prose, words } from "../format";
import { button, field, form, saveButton } from "../parts/forms";
import { firstOf, long } from "../parts/lists";
import { banner } from "../parts/status";
import type { Scene, Shown } from "../types";

const mostListed = 300;

function spot({ device, name, port }: Spot): Child {
  const text = port === null ? name : `${name}/${port}`;
  return device === null ? text : link(to("device", device), text);
}

let plan: File | undefined; // until the page is loaded again

function planChooser(): HTMLElement {
  const choose = (file?: File): void => {
    const isAnother = file?.name !== plan?.name;
    plan = file;
    go(isAnother ? amended({ columns: undefined, sheet: undefined }) : undefined);
  };
  const input = h("input", { type: "file" });
  // A copy, since the browser refuses to read a file that has been saved again.
  const take = async (file: File): Promise<void> => choose(new File([await file.arrayBuffer()], file.name));
  input.addEventListener("change", () => void (input.files?.[0] && take(input.files[0])));
  return actions(
    h("label", {}, "Compare with a plan (topology.dot, .xlsx, CSV, NDT or an earlier dump)", input),
    plan && button(`Drop the plan ${plan.name}`, () => choose()),
  );
}

/** For a table whose headings are not understood. */
function columnsForm(): HTMLElement {
  return form("Read the plan", [
    field("Columns (device, port, device, port)", "columns", "by their headings"),
    field("Sheet", "sheet", "all"),
  ]);
}

function lineOf({ line, sheet }: Pick<CablingFault, "line" | "sheet">): string {
  return line === null ? "" : ` (line ${line}${sheet ? ` of ${sheet}` : ""})`;
}

function planTally(counts: PlanCounts): string {
  const { rows, matched, mismatched, not_compared: unread } = counts;
  return `Of the plan's ${counted(rows, "cable")}, ${number(matched)} match, ${number(mismatched)} do not, and ${number(unread)} could not be compared.`;
}

export async function cablingView(scene: Scene): Promise<Shown> {
  const { at } = scene.query;
  const chooser = [planChooser(), ...(plan ? [columnsForm()] : [])];
  const head = [h("h1", {}, "Cabling"), ...chooser];
  scene.keep(head);
  const { fabrics } = scene.overview;
  const noPattern = (): Shown =>
    page("Cabling", [head, quiet("No switch has been read. The hosts' own cables can be compared with a plan.")]);
  if (!plan && !("infiniband" in fabrics || "ethernet" in fabrics)) return noPattern();
  // The view is asked for again at every change, and checking routes reads all forwarding tables.
  const { basis = "wiring", columns, sheet } = scene.query;
  const asked = { at, basis, ...(plan && { columns, sheet }) };
  const found = await (plan ? askAbout(plan, "verify", asked) : ask("verify", asked)).catch((error: unknown) => {
    // Agents report Ethernet too, and then there is no fabric to check.
    if (plan || !(error instanceof Refusal) || !error.message.startsWith("no verdict")) throw error;
  });
  if (!found) return noPattern();
  const { verdict, pattern, findings, notes, not_compared: doubts } = found;
  const rows = findings
    .slice(0, mostListed)
    .map(({ kind, ends, text, action, ...row }) => [
      words(kind),
      ends.slice(0, 4).map((end) => h("div", {}, spot(end))),
      long(prose(text) + lineOf(row)),
      long(action),
    ]);
  const remarks = [...notes, ...doubts].slice(0, mostListed).map(({ text }) => text);
  const compared =
    pattern &&
    `${number(pattern.hosts_on_rails)} of ${counted(pattern.hosts, "host")} and ${number(pattern.leaves_compared)} of ${counted(pattern.leaves, "leaf", "leaves")} were compared with their peers. `;
  const lead =
    findings.length > 0
      ? `${counted(findings.length, "cabling finding")}.`
      : verdict === "ok"
        ? `No cable departs from ${plan ? "the plan" : "the fabric's pattern"}.`
        : "No finding, but not all could be compared.";
  return page("Cabling", [
    banner(verdict, h("h1", {}, lead), found.plan && planTally(found.plan), compared),
    chooser,
    "infiniband" in fabrics &&
      basis === "wiring" &&
      !at &&
      h("p", {}, h("a", { href: amended({ basis: "routes" }) }, "Check the routes too")),
    findings.length > 0 &&
      card(
        "Findings",
        table("Findings", ["Kind", "Where", "What", "Do"], rows),
        firstOf(mostListed, findings.length),
        saveButton("Save as CSV", "verify", { ...asked, format: "csv" }, "cabling.csv", plan),
      ),
    remarks.length > 0 && card("Notes", list(remarks, "")),
  ]);
}
