// Run by tests/gateway/admin/browser.rs, which starts the gateway and makes its first calls.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";

import axe from "axe-core";

import { AGENTS_GATEWAY, ALICES_KEY, GATEWAY, HOSTILE, open, steadygate } from "./page.mjs";

const PAGES = ["", "spend", "sessions", "sessions/night-run", "keys", "keys/alice", "budgets", "changes", "sign-in"].map((page) => `/admin/${page}`);

async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; presses < 50; presses++) {
    await page.keyboard.press("Tab");
    if (await target.evaluate((element) => element === document.activeElement)) return;
  }
  assert.fail(`Tab never reaches ${target}`);
}

/** The page fits its window, has its pictures, and passes axe. */
async function assertAccessible(page) {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), page.viewportSize().width, page.url());
  assert.ok(await page.evaluate(() => [...document.images].every((image) => image.naturalWidth > 0)), page.url());
  const { violations } = await page.evaluate(`${axe.source}; axe.run()`);
  assert.deepEqual(violations.map(({ id, nodes }) => `${page.url()}: ${id} ${nodes[0].html}`), []);
}

async function call(session) {
  const url = `${AGENTS_GATEWAY}/s/${session}/v1/chat/completions`;
  const answer = await fetch(url, { method: "POST", body: '{"model": "m"}' });
  return answer.status;
}

test("the totals are those of `spend`", async () => {
  const page = await open("/admin/", "reader");
  const [, amount, mark] = steadygate("spend", "--format", "line").match(/^spend: (\S+) \((.+)\)/);
  assert.equal(await page.locator("#today .amount").innerText(), amount);
  assert.equal(await page.locator("#today small").first().innerText(), mark);
  assert.equal(await page.locator("#rescued .amount").innerText(), "1");

  const [download] = await Promise.all([page.waitForEvent("download"), page.getByLabel("CSV of models").click()]);
  const rows = (csv) => csv.trim().split("\r\n").toSorted();
  assert.deepEqual(rows(await readFile(await download.path(), "utf8")), rows(steadygate("spend", "--by", "model", "--format", "csv")));
  await page.close();
});

test("the read token changes nothing, and signing out ends it", async () => {
  const page = await open("/admin/sessions/night-run", "reader");
  const [cookie] = await page.context().cookies();
  assert.equal(cookie.secure, GATEWAY.startsWith("https:"));
  await page.getByText("Changing it takes the admin token.").waitFor();
  assert.equal(await page.getByRole("button", { name: "Set the cap" }).count(), 0);
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  await page.goto(`${GATEWAY}/admin/keys`);
  assert.match(page.url(), /sign-in/);
  await page.close();
});

test("by keyboard: find a session, read its attempts, raise its cap, and see the next call admitted", async () => {
  assert.equal(await call("night-run"), 402);
  const page = await open("/admin/sessions", "admin");
  await tabTo(page, page.getByLabel("Search"));
  await page.keyboard.type("NIGHT");
  await page.keyboard.press("Enter");
  await page.waitForURL(/q=NIGHT/);
  assert.equal(await page.locator("tbody tr").count(), 1);
  await tabTo(page, page.getByRole("link", { name: "night-run" }));
  await page.keyboard.press("Enter");

  await page.getByText("Cap reached").waitFor();
  const [refused, rescued] = await page.locator(".story").allInnerTexts();
  assert.equal(refused, "out of budget");
  assert.match(rescued, /^524 after \d+(\.\d)? s, reset, answered$/);

  await tabTo(page, page.getByLabel("New cap"));
  await page.keyboard.type("2.50");
  await page.keyboard.press("Enter");
  await page.getByText("of $2.50 is spent").waitFor();
  await page.getByLabel("New cap").fill("half typed");
  assert.equal(await call("night-run"), 200);
  await page.getByText("Answered", { exact: true }).waitFor();
  assert.equal(await page.getByLabel("New cap").inputValue(), "half typed");
  await page.close();
});

test("the list shows a new session by itself, and pages and sorts by its links", async () => {
  const page = await open("/admin/sessions", "reader");
  await call("newcomer");
  await page.getByRole("row", { name: /newcomer Live/ }).waitFor();
  await page.getByRole("link", { name: "Next" }).click();
  await page.getByText("Page 2").waitFor();
  await page.getByRole("link", { name: "Cost" }).click();
  await page.waitForURL(/sort=cost/);
  assert.match(await page.locator("tbody tr").first().innerText(), /^night-run/);
  await page.close();
});

test("figures go on updating under a selection, which stays", async () => {
  const page = await open("/admin/sessions/newcomer", "reader");
  await page.getByRole("heading", { name: "newcomer" }).selectText();
  await call("newcomer");
  await page.locator("#cost").getByText("$0.006").waitFor();
  assert.equal(await page.evaluate(() => getSelection().toString().trim()), "newcomer");
  await page.close();
});

test("after Back, the form is that of the list", async () => {
  const page = await open("/admin/sessions?q=task-1", "reader");
  await page.getByLabel("Search").fill("night");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.waitForURL(/q=night/);
  await page.goBack();
  assert.equal(await page.getByLabel("Search").inputValue(), "task-1");
  assert.equal(await page.locator("tbody tr").count(), 11);
  await page.close();
});

test("a cap survives signing in again, and can be removed", async () => {
  const page = await open("/admin/sessions/newcomer", "admin");
  await page.context().clearCookies();
  await page.getByLabel("New cap").fill("7");
  await page.keyboard.press("Enter");
  await page.locator("input[name=token]").fill("admin");
  await page.keyboard.press("Enter");
  await page.getByText("of $7.00 is spent").waitFor();
  await page.getByText("The cap is set").waitFor();

  await page.getByRole("button", { name: "Remove the cap" }).click();
  await page.getByText("This session has no cap.").waitFor();
  await page.close();
});

test("a phone shows a call's details, and they stay open", async () => {
  const page = await open("/admin/sessions/task-7", "reader", { viewport: { width: 360, height: 800 } });
  await page.getByText("Details").click();
  await page.waitForResponse(`${GATEWAY}/admin/sessions/task-7`);
  assert.match(await page.locator("details[open]").innerText(), /Model\s+m\b/);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await page.close();
});

test("a client's text stays text", async () => {
  const page = await open(`/admin/sessions?${new URLSearchParams({ q: HOSTILE })}`, "admin");
  await page.getByRole("link", { name: HOSTILE }).click();
  await page.getByRole("heading", { name: HOSTILE }).waitFor();
  for (const url of [page.url(), `${GATEWAY}/admin/`, `${GATEWAY}/admin/sessions?page=2`]) {
    await page.goto(url);
    assert.ok((await page.locator("main").innerText()).includes(HOSTILE));
    assert.equal(await page.locator("main img").count(), 0);
  }
  await page.close();
});

test("the forms make, change, rotate and revoke a key, and set and remove a budget", async () => {
  const page = await open("/admin/keys", "admin");
  const me = (key) => fetch(`${AGENTS_GATEWAY}/admin/api/me`, { headers: { authorization: `Bearer ${key}` } });
  await page.getByLabel("Name").fill("dora");
  await page.getByLabel("Tags").fill("team=web");
  await page.getByRole("button", { name: "Make the key" }).click();
  const first = await page.locator("#secret").innerText();
  await assertAccessible(page);

  await page.getByRole("link", { name: "To the keys" }).click();
  await page.getByLabel("Change key dora").click();
  await page.getByLabel("Budget").fill("25");
  await page.getByLabel("Period").selectOption("Week");
  await page.getByRole("button", { name: "Save the terms" }).click();
  await page.getByRole("row", { name: /dora.*this week.*\$25/ }).waitFor();

  await page.getByRole("link", { name: "Budgets" }).click();
  for (const tag of ["team=infra", "team=web"]) {
    await page.getByRole("combobox", { name: "Tag" }).fill(tag);
    await page.getByLabel("Budget, in").fill("90");
    await page.getByRole("button", { name: "Set the budget" }).click();
    await page.getByRole("link", { name: tag }).waitFor();
  }
  const { budgets } = await (await me(first)).json();
  assert.deepEqual(budgets.map((budget) => budget.left_usd), ["25", "90"]);
  await page.getByLabel("Remove the budget of team=web").click();
  await page.getByRole("link", { name: "team=web" }).waitFor({ state: "detached" });

  await page.goto(`${GATEWAY}/admin/keys/dora`);
  await page.getByRole("button", { name: "Rotate the key" }).click();
  assert.equal((await me(await page.locator("#secret").innerText())).status, 200);
  await page.goto(`${GATEWAY}/admin/keys/dora`);
  await page.getByLabel("Stop this key for good").check();
  await page.getByRole("button", { name: "Revoke the key" }).click();
  await page.getByRole("row", { name: /dora Revoked/ }).waitFor();
  await page.getByRole("main").getByRole("link", { name: "Changes" }).click();
  await page.getByRole("heading", { name: "Changes" }).waitFor();
  assert.equal(await page.getByRole("row", { name: /dora/ }).count(), 4);
  await page.close();
});

test("a key's holder sees its budgets and sessions, and nobody else's", async () => {
  const page = await open("/admin/me", ALICES_KEY, { viewport: { width: 360, height: 800 } });
  await page.getByRole("row", { name: /team=infra/ }).waitFor();
  assert.equal(await page.getByText("night-run").count(), 0);
  await assertAccessible(page);
  await page.getByRole("link", { name: "task-59" }).click();
  await page.getByRole("heading", { name: "task-59" }).waitFor();
  assert.equal(await page.getByRole("button", { name: "Set the cap" }).count(), 0);
  await page.close();
});

test("every page fits a phone, and passes axe in light and dark", async () => {
  for (const [colorScheme, width] of [["light", 1280], ["dark", 1280], ["light", 360]]) {
    const page = await open("/admin/", "admin", { colorScheme, viewport: { width, height: 800 } });
    for (const path of PAGES) {
      await page.goto(GATEWAY + path);
      await assertAccessible(page);
    }
    await page.close();
  }
});
