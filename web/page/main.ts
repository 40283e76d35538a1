// Shows the view that the address names, and keeps it up to date.
import "./style.css";
import { here } from "./address";
import type { Overview } from "./answers";
import { ask, Refusal } from "./api";
import { h, page, redraw } from "./dom";
import { prose } from "./format";
import { Frame } from "./parts/frame";
import type { Scene, Shown } from "./types";
import { cablingView } from "./views/cabling";
import { changesView } from "./views/changes";
import { deviceView } from "./views/device";
import { hostView } from "./views/host";
import { incidentView } from "./views/incident";
import { incidentsView } from "./views/incidents";
import { linkView } from "./views/link";
import { linksView } from "./views/links";
import { mapView } from "./views/map";
import { overviewView } from "./views/overview";
import { reportsView } from "./views/reports";
import { searchView } from "./views/search";
import { tokenView } from "./views/token";
import { triageView } from "./views/triage";

type View = (scene: Scene) => Shown | Promise<Shown>;

// These follow the fabric. The others answer a question once.
const live: Record<string, View> = {
  overview: overviewView,
  map: mapView,
  links: linksView,
  link: linkView,
  device: deviceView,
  host: hostView,
  incident: incidentView,
  incidents: incidentsView,
};
const views = new Map(
  Object.entries<View>({
    ...live,
    triage: triageView,
    changes: changesView,
    cabling: cablingView,
    reports: reportsView,
    search: searchView,
  }),
);
const pollMs = 3000;

const frame = new Frame();
let turn = 0; // an answer for an earlier address is dropped
let shown: (Shown & { stamp: string; stops: (() => void)[] }) | undefined; // nothing while it is owed
let wantsToken = false;

/** Changes when a view is worth asking for again: with the fabric, and each minute for the counters. */
function stampOf(overview: Overview): string {
  return JSON.stringify([
    overview.events[0],
    overview.fabrics,
    overview.now.slice(0, here().view === "overview" ? undefined : 16),
  ]);
}

function isInUse(): boolean {
  const typed = [...frame.main.querySelectorAll("input")].some((input) => input.value !== input.defaultValue);
  return typed || getSelection()?.type === "Range";
}

function put(view: Shown, stamp = "", starts: (() => () => void)[] = []): void {
  for (const stop of shown?.stops ?? []) stop();
  document.title = `${view.title} · fabscope`;
  frame.paused.hidden = true;
  redraw(frame.main, view.body);
  shown = { ...view, stamp, stops: starts.map((start) => start()) };
}

function isLost(error: unknown): error is Refusal {
  return error instanceof Refusal && [0, 502, 504].includes(error.status);
}

async function draw(anew: boolean): Promise<void> {
  const own = anew ? ++turn : turn;
  const { view, id, query } = here();
  let head: Node[] = [h("h1", {}, "This cannot be shown")];
  try {
    const overview = await ask("overview", { at: query.at });
    if (own !== turn) return;
    wantsToken = false;
    frame.reached(overview);
    frame.time.update(overview).catch(() => undefined); // its marks are asked for again
    const stamp = stampOf(overview);
    if (!anew && shown && shown.stamp !== "") {
      if (query.at || !(view in live) || stamp === shown.stamp) return;
      if (shown.update) {
        const updated = shown;
        await updated.update?.();
        updated.stamp = stamp;
        return;
      }
      frame.paused.hidden = !isInUse();
      if (!frame.paused.hidden) return;
    }
    const starts: (() => () => void)[] = [];
    const make = views.get(view);
    if (!make) throw new Refusal(404, `There is no view called “${view}”.`);
    const next = await make({
      id,
      query,
      overview,
      keep: (nodes) => (head = nodes),
      whenShown: (start) => starts.push(start),
    });
    if (own === turn) put(next, stamp, starts);
  } catch (error) {
    if (own !== turn) return;
    if (isLost(error)) {
      frame.unreachable(error.message);
      if (anew) put(page("No answer", [h("h1", {}, "No answer from the server")]));
    } else if (error instanceof Refusal && error.wantsToken) {
      wantsToken = true;
      put(tokenView());
      frame.main.querySelector("input")?.focus();
    } else if (anew || !isInUse()) {
      const complaint = h("p", { class: "complaint", role: "alert" }, prose((error as Error).message));
      const back = query.at && h("a", { href: "#/" }, "The overview of now");
      // The server's own failure may pass, and is asked again.
      const isFinal = error instanceof Refusal && error.status < 500;
      put(page("Error", [head, complaint, h("p", {}, back)]), isFinal ? "refused" : "");
    }
  }
}

let busy = 0;
let place = "";

async function navigate(): Promise<void> {
  const { view, id } = here();
  const moved = place !== "" && place !== `${view}/${id}`;
  place = `${view}/${id}`;
  frame.followAddress();
  frame.time.follow(here().query.at);
  busy += 1;
  frame.main.ariaBusy = "true";
  await draw(true);
  busy -= 1;
  frame.main.ariaBusy = busy > 0 ? "true" : null;
  if (!moved || wantsToken) return;
  scrollTo(0, 0);
  frame.main.focus({ preventScroll: true });
}

async function poll(): Promise<void> {
  if (busy === 0 && !wantsToken && !document.hidden) await draw(false);
  setTimeout(() => void poll(), pollMs);
}

addEventListener("hashchange", () => void navigate());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => void navigate());
void navigate().then(() => setTimeout(() => void poll(), pollMs));
