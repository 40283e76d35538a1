// What surrounds every view: navigation, search, and the warnings that hold for all of them.
import { go, here, to } from "../address";
import type { Overview } from "../answers";
import { h } from "../dom";
import { prose } from "../format";
import { TimeBar } from "./time_bar";

const tabs = {
  overview: "Overview",
  incidents: "Incidents",
  silences: "Silences",
  map: "Map",
  links: "Links",
  watchlist: "Watchlist",
  traffic: "Traffic",
  jobs: "Jobs",
  subnets: "Subnets",
  racks: "NVLink racks",
  path: "Path",
  triage: "Triage",
  changes: "Changes",
  cabling: "Cabling",
  work: "Cable work",
  inventory: "Inventory",
  reports: "Reports",
};

export class Frame {
  readonly main = h("main", { tabindex: "-1" });
  readonly time = new TimeBar();
  readonly paused = h(
    "p",
    { class: "paused", hidden: true },
    "Updates are held back while you type or select. ",
    h("button", { class: "plain", click: () => go() }, "Update now"),
  );
  private readonly tabs = new Map(Object.entries(tabs).map(([view, text]) => [view, h("a", {}, text)]));
  private readonly simulated = h("strong", { class: "simulated", hidden: true }, "Simulated data");
  private readonly lost = h("p", { class: "lost", role: "alert", hidden: true });
  private readonly problems = h("p", { class: "problems", role: "status", hidden: true });
  private heard: string | undefined;

  constructor() {
    const box = h("input", {
      type: "search",
      required: true,
      "aria-label": "Search",
      placeholder: "Name, GUID, port or job",
    });
    const search = h("form", { role: "search" }, box);
    search.addEventListener("submit", (event) => {
      event.preventDefault();
      go(to("search", "", { q: box.value.trim() }));
    });
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      box.select();
    });
    const brand = h("span", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "fabscope");
    const nav = h("nav", { class: "tabs", "aria-label": "Views" }, [...this.tabs.values()]);
    const bar = h("div", { class: "bar" }, brand, this.simulated, search, nav);
    document.body.append(this.lost, h("header", {}, bar, this.problems, this.time.element, this.paused), this.main);
  }

  followAddress(): void {
    this.time.follow(here().query.at);
    for (const [view, element] of this.tabs) {
      element.href = to(view);
      element.ariaCurrent = view === here().view ? "page" : null;
    }
  }

  reached(overview: Overview): void {
    this.heard = overview.now;
    this.simulated.hidden = !overview.simulated;
    this.lost.hidden = true;
    const text = overview.problems.map((problem) => prose(`Server: ${problem.text}.`)).join(" ");
    if (this.problems.textContent !== text) this.problems.textContent = text;
    this.problems.hidden = text === "";
    this.main.classList.remove("stale");
  }

  unreachable(why: string): void {
    const text = this.heard
      ? prose(`${why} What is shown is as of ${this.heard}, and may be out of date. Trying again.`)
      : `${why} Trying again.`;
    if (this.lost.textContent !== text) this.lost.textContent = text;
    this.lost.hidden = false;
    this.main.classList.add("stale");
  }
}
