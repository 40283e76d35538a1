import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { axeViolations, lab, launch, open, serve, visit } from "./support.js";

let browser;

before(async () => (browser = await launch()));
after(() => browser.close());

async function started(context, args = ["serve", "--probe", "none"]) {
  const server = await serve(args);
  context.after(server.stop);
  return server;
}

const heading = (page, name) => page.getByRole("heading", { name }).waitFor();
const cells = (page, label, column) =>
  page.getByRole("group", { name: label }).locator(`td:nth-child(${column})`).allTextContents();

/** Each state is that of a manager on one of the two switches. */
function managed(time, ...states) {
  const snapshot = lab(time);
  const manager = (state, index) => ({ device: snapshot.devices[index].id, port: "0", state, activity: time });
  return { ...snapshot, subnets: [{ managers: states.map(manager) }] };
}

test("with its timers stopped, it still shows a change, and a source that falls silent", async (context) => {
  const server = await started(context);
  await server.api("snapshots", lab(Date.now() - 60_000));
  const { page, faults } = await visit(browser, server);
  await page.addInitScript("setTimeout = setInterval = () => 0");
  await page.reload();
  await heading(page, "All 6 links are healthy.");
  await server.api("snapshots", { ...lab(Date.now(), { state: "down" }), interval_s: 2 });
  await heading(page, "1 has failed");
  await page.getByText(/^lab has been silent since/).waitFor();
  assert.deepEqual(faults, []);
});

test("a hidden tab gives up its stream, and catches up when it is seen", async (context) => {
  const server = await started(context);
  const { page } = await visit(browser, server);
  await server.api("snapshots", lab(Date.now() - 60_000));
  await heading(page, "All 6 links are healthy.");
  const hide = (value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new globalThis.Event("visibilitychange"));
  };
  const dropped = page.waitForEvent("requestfailed", (request) => request.url().endsWith("/stream"));
  await page.evaluate(hide, true);
  await dropped;
  await server.api("snapshots", lab(Date.now(), { state: "down" }));
  await page.evaluate(hide, false);
  await heading(page, "1 has failed");
});

test("it says so while the server has no stream to spare", async (context) => {
  const server = await started(context);
  const others = new globalThis.AbortController();
  context.after(() => others.abort());
  const take = () =>
    fetch(`${server.url}/api/v1/stream`, { headers: { Accept: "text/event-stream" }, signal: others.signal });
  const held = await Promise.all(Array.from({ length: 256 }, take));
  const { page } = await visit(browser, server);
  const warning = page.getByRole("alert").getByText(/^No updates are arriving: .* limit of 256 streams/);
  await warning.waitFor();
  await held[0].body.cancel();
  await warning.waitFor({ state: "hidden" });
});

test("the subnets show a failover, and a lost master's incident, which has no link", async (context) => {
  const server = await started(context);
  const now = Date.now();
  await server.api("snapshots", managed(now - 300_000, "master", "standby"));
  const { page, faults } = await visit(browser, server, "#/subnets");
  await heading(page, "lab has its master on leaf1, and 1 standby.");
  await server.api("snapshots", managed(now - 200_000, "silent", "master"));
  await heading(page, "lab has its master on leaf2, and 0 standbys.");
  for (const ago of [100_000, 0]) await server.api("snapshots", managed(now - ago, "silent", "silent"));
  await heading(page, "lab has no master.");
  await page.getByRole("link", { name: /has had no master subnet manager/ }).click();
  await heading(page, /the last ran on leaf2/);
  assert.deepEqual(await page.locator("main > .actions a").allTextContents(), ["Subnet managers", "As it began"]);
  assert.deepEqual(await axeViolations(page), []);
  assert.deepEqual(faults, []);
});

test("a host leads to its path, whose hops are in order and follow the fabric", async (context) => {
  const server = await started(context);
  await server.api("snapshots", lab(Date.now() - 60_000));
  const { page, faults } = await visit(browser, server, "#/host/node1");
  await page.getByRole("link", { name: "Path to another host" }).click();
  await page.getByLabel("To", { exact: true }).fill("node4");
  await page.getByRole("button", { name: "Trace" }).click();
  await heading(page, "node1 reaches node4 in 3 hops.");
  assert.match((await cells(page, "Hops", 3)).join(), /^node1 mlx5_0\/1,leaf1\/[78],leaf2\/2$/);
  await page.getByRole("link", { name: "The way back" }).click();
  await heading(page, "node4 reaches node1 in 3 hops.");
  const cut = lab(Date.now());
  for (const port of [cut.devices[0].ports[0], cut.devices[2].ports[0]])
    Object.assign(port, { state: "down", remote: undefined });
  await server.api("snapshots", cut);
  await heading(page, "node4 does not reach node1.");
  assert.match((await cells(page, "Hops", 6))[2], /^Weakest/);
  assert.deepEqual(faults, []);
});

test("the demo has a working master and a standby", async (context) => {
  const demo = await started(context, ["demo", "--interval", "1s"]);
  const { page } = await visit(browser, demo);
  await open(page, "#/subnets");
  await heading(page, "demo has its master on spine0001, and 1 standby.");
  const [activity] = await cells(page, "Managers of demo", 4);
  await page.getByRole("cell", { name: activity, exact: true }).waitFor({ state: "detached" });
});
