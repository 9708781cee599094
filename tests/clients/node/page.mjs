// node page.mjs URL SCREENSHOTS SCENE: uses lagtail's page in Chromium as a person would, through a
// proxy that adds a path prefix. tests/live/page.rs stages each scene's groups.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { chromium } from "playwright-core";

const [lagtail, screenshots, scene] = process.argv.slice(2);
const PREFIX = "/tools/lagtail";
const PHONE = { width: 390, height: 844 };
const DESK = { width: 1180, height: 900 };
const HOSTILE = "page-<img src=x onerror=alert(1)>";

let isCutOff = false;
let answerAllWith = null;
const proxy = http.createServer((request, response) => {
  if (isCutOff || !request.url.startsWith(`${PREFIX}/`)) return response.writeHead(502).end();
  http.get(lagtail + (answerAllWith ?? request.url.slice(PREFIX.length)), (reply) => {
    reply.pipe(response.writeHead(reply.statusCode, reply.headers));
  }).on("error", () => response.writeHead(502).end());
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
const home = `http://127.0.0.1:${proxy.address().port}${PREFIX}/`;

const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});

async function open(path, options = {}) {
  const page = await browser.newPage({ viewport: DESK, ...options });
  page.setDefaultTimeout(90_000);
  page.on("pageerror", assert.fail);
  page.on("dialog", () => assert.fail("a name ran as a script"));
  assert.equal((await page.goto(home + path)).status(), 200, path);
  return page;
}

async function refreshes(page, count) {
  for (let done = 0; done < count; done++) {
    const time = await page.textContent("header time");
    await page.locator("header time", { hasNotText: time }).waitFor();
  }
}

async function follow(page, selector) {
  await Promise.all([page.waitForEvent("load"), page.locator(selector).first().click()]);
}

function names(page) {
  return page.locator("tbody td:first-child a:first-child").allTextContents();
}

async function staysAsItWasLeftWhileItUpdates() {
  const page = await open("groups/page-analytics", { viewport: { width: 1180, height: 500 } });
  const section = page.locator("[data-key=members]");
  await section.locator("td .quiet").selectText();
  await page.locator("th a").first().evaluate((link) => link.focus());
  await page.evaluate(() => scrollTo(0, 150));
  const look = () => page.evaluate(() => [String(getSelection()), document.activeElement.textContent, scrollY > 100]);
  const before = await look();
  assert.match(before[0], /^analytics-1-/);
  const figures = await page.textContent("dl");
  await page.locator("dl", { hasNotText: figures }).waitFor();
  await refreshes(page, 2);
  assert.deepEqual(await look(), before);

  isCutOff = true;
  await page.getByText("This page is stale").waitFor();
  isCutOff = false;
  await page.locator("#stale").waitFor({ state: "hidden" });
  await page.close();
}

async function filtersCombineAndShow() {
  const page = await open("");
  assert.equal((await page.goto(`${home}?search=+PAGE-%20&utm_source=chat&limit=&status=bogus`)).status(), 400);
  assert.equal(await page.textContent("h1"), "The filter status is not understood");
  await follow(page, "a:text('Go on without it')");
  assert.equal((await names(page)).length, 10);
  await page.getByRole("searchbox").fill("half typed");
  await refreshes(page, 2);
  assert.equal(await page.getByRole("searchbox").inputValue(), "half typed");

  await follow(page, ".troubles a:has-text('member_flapping')");
  await follow(page, "th a:text('Lag')");
  await page.getByRole("searchbox").fill("bill");
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  assert.deepEqual([...new URL(page.url()).searchParams.getAll("finding"), ...(await names(page))], ["member_flapping", "page-billing"]);
  assert.match(page.url(), /sort=lag/);
  assert.match(await page.textContent(".reason"), /billing-2/);
  await follow(page, ".filters a:has-text('finding')");
  assert.doesNotMatch(page.url(), /finding/);
  await page.close();
}

async function aGroupIsReadByKeyboard() {
  const page = await open("groups/page-billing");
  assert.equal(await page.locator("h1 .good").count(), 0);
  assert.ok(await page.locator(".lane .mark.warn").count());
  const readout = page.locator(".readout:visible");
  for (let presses = 0; presses < 20 && !(await readout.count()); presses++) await page.keyboard.press("Tab");
  assert.match(await readout.textContent(), /\d\d:\d\d:\d\d/);
  const first = await readout.textContent();
  await page.keyboard.press("ArrowRight");
  assert.notEqual(await readout.textContent(), first);
  await page.locator(".slice:has-text('behind')").last().hover();
  await readout.getByText("behind").waitFor();
  assert.match(await page.locator(".scale").first().textContent(), /^[\d.]+ s[\d.]+ s0 s$/);
  assert.match(await page.textContent(".axis"), /\d\d:\d\d UTC$/);

  await page.locator("[data-key=past] summary").press("Enter");
  await refreshes(page, 2);
  assert.equal(await page.locator("details[open]").count(), 1);
  await follow(page, "h2 a");
  assert.ok((await names(page)).includes("page-checkout"));
  await follow(page, "nav a:text('Timeline')");
  await follow(page, ".periods a:text('6h')");
  await page.getByLabel("Kind").selectOption("finding_raised");
  await page.getByLabel("Exact group").fill("page-billing");
  await follow(page, "button");
  assert.match(page.url(), /since=6h/);
  assert.match(await page.textContent("main"), /member_flapping was raised/);
  assert.deepEqual(new Set(await page.locator("tbody a").allTextContents()), new Set(["page-billing"]));
  await page.close();
}

async function anAlertsLinkShowsTheCauseAndTheFirstStepOnAPhone() {
  for (const [group, cause] of [["billing", "member_flapping"], ["shipping", "blocked_partition"]]) {
    const page = await open(`groups/-?name=page-${group}`, { viewport: PHONE, hasTouch: true });
    const advice = page.locator(`.finding[data-key=${cause}] .advice, .finding:not(:has(~ .finding .advice)) .advice`).first();
    await page.locator(`.finding[data-key=${cause}]`).waitFor();
    const { y, height } = await advice.boundingBox();
    assert.ok(y + height <= PHONE.height, `${group}: ${y + height}`);

    await page.locator(".slice[tabindex]").last().tap();
    await page.locator(".readout:visible").waitFor();
    assert.equal(await page.locator("td:text-is('-'), dd:text-is('-')").count(), 0);
    await page.close();
  }
}

async function theRowUnderTheEyeStaysWhileTheOthersChangePlaces() {
  const page = await open("clusters/east/?sort=lag&search=shuffled");
  const rows = page.locator("tbody tr");
  const key = await rows.nth(55).getAttribute("data-key");
  const row = page.locator(`tr[data-key="${key}"]`);
  await row.evaluate((it) => scrollBy(0, it.getBoundingClientRect().top - 400));
  await row.locator("a").first().selectText();
  await row.locator("a").first().evaluate((link) => link.focus({ preventScroll: true }));
  const look = () => row.evaluate((it) => [String(getSelection()), it.contains(document.activeElement)]);
  const top = () => row.evaluate((it) => it.getBoundingClientRect().top);
  const [places, lags, before] = [new Set(), new Set(), await top()];
  // Enough moves for errors of rounding to add up.
  while (places.size < 15 || lags.size < 4) {
    await refreshes(page, 1);
    assert.deepEqual(await look(), [key, true]);
    const drift = (await top()) - before;
    assert.ok(Math.abs(drift) <= 1, `the row has moved by ${drift} pixels`);
    places.add(await row.evaluate((it) => it.rowIndex));
    lags.add(await row.locator("[data-title=Lag]").textContent());
  }
  await page.close();
}

async function theClustersLeadToTheirGroups() {
  const page = await open("");
  const east = page.locator("[data-key=east]");
  await east.getByText("5 more in trouble").waitFor();
  assert.equal(await east.locator("tbody tr").count(), 10);
  assert.doesNotMatch(await east.textContent(), /quiet-/);
  assert.match(await page.textContent("[data-key=down]"), /its groups are unknown.*cannot reach Kafka/);

  await follow(page, "[data-key=east] h2 a");
  await page.getByLabel("Team").selectOption("team=night");
  await follow(page, "button");
  assert.deepEqual(await names(page), ["way-quiet-0", "way-quiet-1"]);
  assert.equal(await page.locator("tbody .badge:text-is('muted')").count(), 2);
  await follow(page, "nav a:text('Timeline')");
  await page.getByLabel("Team").selectOption("team=night");
  await follow(page, "button");
  assert.deepEqual(new Set(await page.locator("tbody a").allTextContents()), new Set(["way-quiet-0", "way-quiet-1"]));

  await page.locator(".picker summary").click();
  await follow(page, ".menu a:text('down')");
  assert.equal(await page.textContent("h1"), "The number of groups is unknown");
  await follow(page, "nav a:text('All clusters')");
  assert.equal(page.url(), home);

  assert.equal((await page.goto(`${home}clusters/east/group/way-shuffled-7`)).status(), 404);
  await page.getByRole("searchbox").fill("quiet-1");
  await follow(page, "button:text('Search east')");
  assert.deepEqual(await names(page), ["way-quiet-1"]);

  await page.goto(`${home}clusters/east/topics/way-full`);
  assert.equal(await page.textContent(".count"), "1 to 200 of 237");
  await follow(page, "a:text('Next page')");
  assert.equal(await page.textContent(".count"), "201 to 237 of 237");
  await page.close();
}

async function anOpenPageWaitsWhileItsGroupIsNotKnownYet() {
  const [known, unknown] = ["clusters/east/groups/way-stopped-0", "clusters/down/groups/way-stopped-0"];
  const page = await open(known);
  await page.locator("h1 bdi").selectText();
  // A lagtail that has just restarted answers like this one, which has not reached Kafka.
  answerAllWith = `/${unknown}`;
  await page.getByText(/^This page is stale.*cannot reach Kafka/).waitFor();
  answerAllWith = null;
  await page.locator("#stale").waitFor({ state: "hidden" });
  assert.equal(await page.evaluate(() => String(getSelection())), "way-stopped-0");

  // A page that has nothing to keep goes on updating.
  assert.equal((await page.goto(home + unknown)).status(), 503);
  await refreshes(page, 2);
  assert.ok(await page.locator("#stale").isHidden());
  await page.close();
}

async function anOpenPageOutlastsARestart() {
  const page = await open("clusters/east/groups/way-stopped-0?since=6h");
  await page.locator("h1 bdi").selectText();
  await page.locator(".chart").waitFor();
  console.log("waiting-for the-stop");
  await page.getByText("This page is stale").waitFor();
  console.log("waiting-for the-start");
  await page.locator("#stale").waitFor({ state: "hidden" });
  await page.locator("h1 .badge:text('stopped')").waitFor();
  await refreshes(page, 2);
  assert.equal(await page.evaluate(() => String(getSelection())), "way-stopped-0");
  assert.equal(await page.locator(".chart .gap").count(), 1);
  assert.equal(await page.locator("[data-key=past] td:text-matches('^status')").count(), 1);
  await page.close();
}

async function namesStayTextWithAndWithoutScripts() {
  for (const javaScriptEnabled of [true, false]) {
    const page = await open("?search=%3Cimg", { javaScriptEnabled });
    await follow(page, "tbody a");
    if (javaScriptEnabled) await refreshes(page, 1);
    assert.equal(await page.textContent("h1 bdi"), HOSTILE);
    assert.equal(await page.locator("img").count(), 0);
    await page.close();
  }
}

async function fitsInBothThemes(name, path) {
  const page = await open(path);
  for (const [colorScheme, paper, viewport, device] of [
    ["light", "rgb(255, 255, 255)", DESK, "desk"],
    ["dark", "rgb(18, 22, 28)", PHONE, "phone"],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    const seen = await page.evaluate(() => {
      const shown = [...document.querySelectorAll("#live *")].filter((it) => it.checkVisibility());
      return {
        paper: getComputedStyle(document.body).backgroundColor,
        outside: shown.filter((it) => it.getBoundingClientRect().right > innerWidth).map((it) => it.nodeName),
        small: shown.filter((it) => parseFloat(getComputedStyle(it).fontSize) < 12).map((it) => it.nodeName),
      };
    });
    assert.deepEqual(seen, { paper, outside: [], small: [] }, `${name} on a ${device}`);
    await page.screenshot({ path: `${screenshots}/${name}-${device}.png` });
  }
  await page.close();
}

const scenes = {
  async incident() {
    await staysAsItWasLeftWhileItUpdates();
    await filtersCombineAndShow();
    await aGroupIsReadByKeyboard();
    await namesStayTextWithAndWithoutScripts();
    await anAlertsLinkShowsTheCauseAndTheFirstStepOnAPhone();
    await fitsInBothThemes("list", "");
    await fitsInBothThemes("group", "groups/page-billing");
    await fitsInBothThemes("behind", "groups/page-analytics");
    await fitsInBothThemes("timeline", "events");
    await fitsInBothThemes("topics", "topics");
    await fitsInBothThemes("topic", "topics/page-orders");
  },

  async clusters() {
    await theClustersLeadToTheirGroups();
    await anOpenPageWaitsWhileItsGroupIsNotKnownYet();
    await theRowUnderTheEyeStaysWhileTheOthersChangePlaces();
    await anOpenPageOutlastsARestart();
    await fitsInBothThemes("clusters", "");
    await fitsInBothThemes("restarted", "clusters/east/groups/way-stopped-0");
    console.log("waiting-for the-end");
  },

  async crowd() {
    const page = await open("");
    assert.equal(await page.textContent("h1"), "20002 groups");
    const first = await names(page);
    assert.equal(first.length, 200);
    await refreshes(page, 2);
    await follow(page, "a:text('Next page')");
    assert.ok((await names(page)).every((name) => !first.includes(name)));

    await page.goto(home);
    await follow(page, "tbody a");
    assert.match(await page.textContent(".finding"), /of crowd-wide 137 went unread/);
    const partitions = page.locator("#topic-crowd-wide tbody td:first-child");
    assert.equal(await partitions.first().textContent(), "137");
    await follow(page, "th a:text('Topic partition')");
    assert.equal(await partitions.first().textContent(), "0");
    await fitsInBothThemes("wide", page.url().slice(home.length).split("?")[0]);
    await fitsInBothThemes("crowd", "");

    await page.goto(`${home}groups/crowd-members`);
    await refreshes(page, 2);
    assert.equal(await page.locator("[data-key=members] tbody tr").count(), 1000);
    await fitsInBothThemes("members", "groups/crowd-members");
  },
};

try {
  await scenes[scene]();
} finally {
  await browser.close();
  proxy.closeAllConnections();
  proxy.close();
}
