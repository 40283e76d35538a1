import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { launch, open, serve, visit } from "./support.js";

let browser, demo;

before(async () => {
  const args = ["demo", "--fabric", "ethernet", "--adapters", "64", "--gpu-hosts", "2"];
  [browser, demo] = await Promise.all([launch(), serve(args)]);
});
after(() => Promise.all([browser.close(), demo.stop()]));

test("an Ethernet cluster is told of in its own words", async () => {
  const { page, faults } = await visit(browser, demo, "");
  for (const [address, words] of [
    ["#/traffic", /The source of the pauses is gpu\d+/],
    ["#/path?a=gpu0001&b=gpu0008", /any of the equal-cost paths/],
    ["#/cabling", /has 19 uplinks/],
    ["#/search?q=leaf0002/SWP8", /Ethernet · 400 Gb\/s/],
  ]) {
    await open(page, address);
    await page.getByText(words).first().waitFor();
    assert.doesNotMatch(await page.locator("main").innerText(), /forwarding|subnet|LID|routes|1x/i, address);
  }
  assert.deepEqual(faults, []);
  await page.close();
});

test("a switch that only a host hears has no pattern to check", async () => {
  const server = await serve(["serve", "--probe", "none"]);
  const port = { fabric: "ethernet", port: "eno1", state: "up", remote: { device: "lldp:1", port: "swp1" } };
  const devices = [
    { id: "gpu1/eno1", kind: "adapter", host: "gpu1", ports: [port] },
    { id: "lldp:1", kind: "switch", name: "mgmt1" },
  ];
  await server.api("snapshots", { source: "ethernet@gpu1", devices });
  const { page } = await visit(browser, server, "#/cabling");
  await page.getByText("No switch has been read").waitFor();
  await page.close();
  await server.stop();
});
