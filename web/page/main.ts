// Shows the view that the address names, and keeps it up to date.
import "./style.css";
import { here } from "./address";
import type { Overview } from "./answers";
import { ask, Refusal } from "./api";
import { h, page, redraw } from "./dom";
import { prose } from "./format";
import { isInUse, released } from "./in_use";
import { Frame } from "./parts/frame";
import { Stream } from "./stream";
import { isAbsolute, withAbsoluteTimes } from "./times";
import type { Scene, Shown } from "./types";
import { cableWorkView } from "./views/cable_work";
import { cablingView } from "./views/cabling";
import { changesView } from "./views/changes";
import { deviceView } from "./views/device";
import { hostView } from "./views/host";
import { incidentView } from "./views/incident";
import { incidentsView } from "./views/incidents";
import { inventoryView } from "./views/inventory";
import { jobsView, jobView } from "./views/jobs";
import { linkView } from "./views/link";
import { linksView } from "./views/links";
import { mapView } from "./views/map";
import { overviewView } from "./views/overview";
import { pathView } from "./views/path";
import { racksView } from "./views/racks";
import { reportsView } from "./views/reports";
import { searchView } from "./views/search";
import { silencesView } from "./views/silences";
import { subnetsView } from "./views/subnets";
import { tokenView } from "./views/token";
import { trafficView } from "./views/traffic";
import { triageView } from "./views/triage";
import { watchlistView } from "./views/watchlist";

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
  subnets: subnetsView,
  silences: silencesView,
  racks: racksView,
  path: pathView,
  traffic: trafficView,
  jobs: jobsView,
};
const views = new Map(
  Object.entries<View>({
    ...live,
    triage: triageView,
    watchlist: watchlistView,
    changes: changesView,
    cabling: cablingView,
    reports: reportsView,
    inventory: inventoryView,
    job: jobView,
    work: cableWorkView,
    search: searchView,
  }),
);

const needIds = ["link", "device", "host", "incident", "job"];
const toleratedLeadMs = 2000;

const frame = new Frame();
let turn = 0; // an answer for an earlier address is dropped
let shown: (Shown & { stamp: string; stops: (() => void)[] }) | undefined; // nothing while it is owed
let shrinking: number | undefined;
let wantsToken = false;
let changes = 0; // that the server has told of
let hasFailed = false; // in a way that may pass

/** Changes when a view is worth asking for again: with the fabric, and each minute for the counters. */
function stampOf(overview: Overview, told: number): string {
  const showsEachReading = ["overview", "subnets", "path"].includes(here().view);
  return JSON.stringify([
    told,
    overview.events[0],
    overview.fabrics,
    showsEachReading && overview.time,
    overview.now.slice(0, 16),
  ]);
}

/** Whether an update has to wait for the reader, who is then told so. */
function holdBack(): boolean {
  frame.paused.hidden = !isInUse(frame.main);
  return !frame.paused.hidden;
}

function put(view: Shown, stamp = "", starts: (() => () => void)[] = []): void {
  const height = frame.main.offsetHeight;
  for (const stop of shown?.stops ?? []) stop();
  document.title = `${view.title} · fabscope`;
  frame.paused.hidden = true;
  // Plots have no height until they start, and a page that shrinks is scrolled.
  frame.main.style.minHeight = `${height}px`;
  redraw(frame.main, view.body);
  shown = { ...view, stamp, stops: starts.map((start) => start()) };
  // Not in the next frame: Firefox would take the shrinking off a scroll to the top.
  clearTimeout(shrinking);
  shrinking = setTimeout(() => (frame.main.style.minHeight = ""), 500);
}

function isLost(error: unknown): error is Refusal {
  return error instanceof Refusal && error.isOutage;
}

/** The frame shows the present around a view whose moment is refused. */
function overviewAt(at: string | undefined): Promise<Overview> {
  return ask("overview", { at }).catch((error: unknown) => {
    if (at && isAbsolute(at) && error instanceof Refusal && error.status === 400) return ask("overview");
    throw error;
  });
}

async function draw(anew: boolean): Promise<void> {
  const own = anew ? ++turn : turn;
  let head: Node[] = [h("h1", {}, "This cannot be shown")];
  const told = changes;
  try {
    const absolute = anew || shown?.stamp === "" ? await withAbsoluteTimes() : undefined;
    if (own !== turn) return;
    if (absolute !== undefined) {
      history.replaceState(null, "", absolute);
      frame.followAddress();
    }
    const { view, id, query } = here();
    const overview = await overviewAt(query.at);
    if (own !== turn) return;
    wantsToken = hasFailed = false;
    frame.reached(overview);
    if (stream.loss) sayLost(stream.loss);
    frame.time.update(overview).catch(() => undefined); // its marks are asked for again
    const stamp = stampOf(overview, told);
    const isUpdate = !anew && shown !== undefined && shown.stamp !== "";
    if (isUpdate && shown) {
      if (query.at || !(view in live) || stamp === shown.stamp) return;
      if (shown.update) {
        const updated = shown;
        await updated.update?.();
        updated.stamp = stamp;
        return;
      }
      if (holdBack()) return;
    }
    const starts: (() => () => void)[] = [];
    const make = views.get(view);
    if (!make) throw new Refusal(404, `There is no view called “${view}”.`);
    if (id === "" && needIds.includes(view)) throw new Refusal(404, `This address names no ${view}. Search for one.`);
    if (query.at && Date.parse(query.at) > Date.parse(overview.now) + toleratedLeadMs)
      throw new Refusal(400, `That is in the future. By the server's clock it is ${overview.now}.`);
    const next = await make({
      id,
      query,
      overview,
      keep: (nodes) => (head = nodes),
      whenShown: (start) => starts.push(start),
    });
    // The reader may have begun something while the answers were on their way.
    if (isUpdate) await released(frame.main);
    if (own === turn && !(isUpdate && holdBack())) put(next, stamp, starts);
  } catch (error) {
    if (own !== turn) return;
    // The server's own failure may pass, and is asked again.
    const isFinal = error instanceof Refusal && error.status < 500 && !isLost(error);
    hasFailed = !isFinal;
    if (isLost(error)) {
      // What is on show stays, and the view that was asked for is owed.
      if (anew && shown) shown.stamp = "";
      if (!shown || wantsToken) put(page("No answer", [h("h1", {}, "No answer from the server")]));
      wantsToken = false;
      frame.unreachable(error.message);
    } else if (error instanceof Refusal && error.wantsToken) {
      wantsToken = true;
      stream.close();
      put(tokenView());
      frame.main.querySelector("input")?.focus();
    } else if (anew || !isInUse(frame.main)) {
      const complaint = h("p", { class: "complaint", role: "alert" }, prose((error as Error).message));
      const back = here().query.at && h("a", { href: "#/" }, "The overview of now");
      put(page("Error", [head, complaint, h("p", {}, back)]), isFinal ? "refused" : "");
    }
  }
}

let busy = 0;
let isRefreshing = false;
let isBehind = false;
let place = "";

async function navigate(): Promise<void> {
  const { view, id, query } = here();
  const before = place;
  place = JSON.stringify([view, id, query.cursor]);
  const moved = before !== "" && before !== place;
  frame.followAddress();
  busy += 1;
  frame.main.ariaBusy = "true";
  await draw(true);
  busy -= 1;
  frame.main.ariaBusy = busy > 0 ? "true" : null;
  followIfSeen();
  catchUp();
  if (!moved || wantsToken || hasFailed) return;
  frame.main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** One at a time, and once more if there was news meanwhile. */
async function refresh(): Promise<void> {
  isBehind = busy > 0 || isRefreshing;
  if (isBehind || wantsToken) return;
  isRefreshing = true;
  await draw(false);
  isRefreshing = false;
  catchUp();
}

function catchUp(): void {
  if (isBehind) void refresh();
}

function sayLost(why: Refusal): void {
  const refused = `No updates are arriving: ${why.message}.`;
  if (!why.wantsToken) frame.unreachable(isLost(why) ? why.message : refused);
}

const stream = new Stream({
  changed: () => {
    changes += 1;
    void refresh();
  },
  ticked: () => void refresh(),
  idled: () => void (hasFailed && refresh()),
  lost: (why) => (why.wantsToken ? void refresh() : sayLost(why)),
});

/** A browser allows only six connections to a server, so a hidden tab holds none. */
function followIfSeen(): void {
  if (document.hidden || wantsToken) stream.close();
  else stream.open();
}

for (const event of ["selectionchange", "input"])
  document.addEventListener(event, () => void (!frame.paused.hidden && !isInUse(frame.main) && refresh()));
document.addEventListener("visibilitychange", followIfSeen);
addEventListener("hashchange", () => void navigate());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => void navigate());
void navigate();
