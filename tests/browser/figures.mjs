// Each figure of the pages, against the command line's. tests/gateway/admin/browser.rs has stored a
// random history of four days.

import assert from "node:assert/strict";
import { test } from "node:test";

import { GATEWAY, open, steadygate } from "./page.mjs";

const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);
const RANGES = { today: daysAgo(0), month: `${daysAgo(0).slice(0, 8)}01`, "7d": daysAgo(7) };

const report = (...args) => JSON.parse(steadygate(...args, "--format", "json"));
const number = (count) => count.toLocaleString("en-US");
const prompt = ({ tokens }) => tokens.input + tokens.cache_read + tokens.cache_write;

function dollars({ cost_usd }) {
  if (cost_usd === null) return "unknown";
  if (cost_usd === "0") return "$0";
  const digits = Number(cost_usd) < 0.9995 ? 3 : 2;
  const format = { minimumFractionDigits: digits, maximumFractionDigits: digits, useGrouping: false };
  return `$${new Intl.NumberFormat("en-US", format).format(cost_usd)}`;
}

/** Each row's name and figures, without the small print. */
function table(page, rows) {
  return page.locator(rows).evaluateAll((found) => {
    const text = (cell) => (cell.querySelector("bdi, .amount") ?? cell).textContent.trim();
    return found.map((row) => [...row.querySelectorAll("th, td.number")].map(text));
  });
}

const figures = (row) => [number(row.requests), number(prompt(row)), number(row.tokens.output), dollars(row)];

test("the overview", async () => {
  const page = await open("/admin/", "reader");
  for (const [range, since] of Object.entries(RANGES)) {
    await page.goto(`${GATEWAY}/admin/?range=${range}`);
    const { rows, total } = report("spend", "--by", "model", "--since", since);
    if (range !== "7d") assert.equal(await page.locator(`#${range} .amount`).innerText(), dollars(total));

    const shown = (await table(page, "#spend tbody tr, #spend tfoot tr")).map((row) => row.toSpliced(3, 1));
    const expected = [...rows, { ...total, model: "Total" }].map((row) => [row.model, ...figures(row)]);
    assert.deepEqual(shown.toSorted(), expected.toSorted(), range);

    const { requests } = report("spend", "--requests", "--since", since);
    const count = (...outcomes) => number(requests.filter((it) => outcomes.includes(it.outcome)).length);
    assert.equal(await page.locator("#abandoned dd").innerText(), count("abandoned"));
    assert.equal(await page.locator("#rejected dd").innerText(), count("failed"));
    assert.equal(await page.locator("#lost .amount").innerText(), count("broken"));

    const { sessions } = report("sessions", "--trouble", "--since", since);
    assert.match(await page.locator("#trouble-title").innerText(), new RegExp(` ${sessions.length} session`));
    const troubled = await table(page, "#trouble tr[data-key]");
    assert.deepEqual(troubled, sessions.slice(0, troubled.length).map((it) => [it.id, dollars(it)]));
    assert.equal(troubled.length > 0, sessions.length > 0);
  }
  await page.close();
});

test("spend by key, team and model", async () => {
  const page = await open("/admin/spend", "reader");
  for (const [range, since] of Object.entries(RANGES)) {
    await page.goto(`${GATEWAY}/admin/spend?range=${range}`);
    for (const [id, by] of [["key", "key"], ["tag", "tag:team"], ["model", "model"]]) {
      const { rows, total } = report("spend", "--by", by, "--since", since);
      const expected = [...rows, { ...total, [by]: "Total" }].map((row) => [row[by] || "(none)", ...figures(row)]);
      assert.deepEqual((await table(page, `#by-${id} tr:has(td)`)).toSorted(), expected.toSorted(), `${range} ${by}`);
    }
  }
  await page.close();
});

test("sessions by cost, under each pair of filters", async () => {
  const filters = [
    [{}, []],
    [{ key: "alice" }, ["--owner", "alice"]],
    [{ tag: "team=a" }, ["--tag", "team=a"]],
    [{ model: "m1" }, ["--model", "m1"]],
    [{ from: daysAgo(3), to: daysAgo(2) }, ["--since", daysAgo(3), "--until", daysAgo(1)]],
  ];
  const pairs = filters.flatMap((one, at) => filters.slice(at + 1).map((other) => [one, other]));
  const page = await open("/admin/sessions", "reader");
  for (const [[query, flags], [moreQuery, moreFlags]] of pairs) {
    await page.goto(`${GATEWAY}/admin/sessions?${new URLSearchParams({ ...query, ...moreQuery, sort: "cost" })}`);
    const { rows, total } = report("spend", "--by", "session", ...flags, ...moreFlags);
    const dearest = rows.filter((row) => row.cost_usd > 0.003).toSorted((one, other) => other.cost_usd - one.cost_usd);

    const shown = (await table(page, "tbody tr")).slice(0, dearest.length).map((row) => row.slice(0, 3));
    assert.ok(dearest.length > 3);
    assert.deepEqual(shown, dearest.map((row) => [row.session, number(row.requests), dollars(row)]), page.url());
    assert.ok((await page.locator("#count").innerText()).startsWith(`${rows.length} sessions ${dollars(total)}`), page.url());
  }
  await page.close();
});

test("a session's figures and story", async () => {
  const page = await open("/admin/", "reader");
  for (const session of report("sessions", "--sort", "cost").sessions.slice(0, 4)) {
    await page.goto(`${GATEWAY}/admin/sessions/${session.id}?owner=${session.owner}`);
    const [calls, tokensIn, tokensOut, cost] = figures(session);
    assert.deepEqual(await page.locator("#about .amount").allInnerTexts(), [cost, calls, tokensIn, tokensOut]);

    const why = steadygate("why", session.id, "--owner", session.owner).replaceAll(/\s+/g, " ");
    const story = await page.locator("#why p").allInnerTexts();
    assert.ok(story.length > 2);
    for (const paragraph of story) assert.ok(why.includes(paragraph), `${paragraph} is not in ${why}`);
  }
  await page.close();
});
