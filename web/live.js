// @ts-check
// Keeps the parts marked `data-live` current. Every page works without this.

const EVERY_MS = 3000;

const toggle = /** @type {HTMLInputElement | null} */ (document.querySelector("#live input"));
const stale = document.getElementById("stale");

/**
 * Whether replacing `part` would take something from under the reader's hands.
 * @param {Element} part
 * @returns {boolean}
 */
function isInUse(part) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(part, true);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 * @returns {void}
 */
function replace(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement?.getAttribute("href");
  old.replaceWith(fresh);
  const same = [...fresh.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused);
  same?.focus({ preventScroll: true });
}

/** @returns {Promise<void>} */
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(10_000) });
  if (response.status === 400) return;
  if (!response.ok) throw new Error(response.status === 401 ? "you are signed out" : `status ${response.status}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const old of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(old.id);
    if (!fresh) return location.reload();
    if (!fresh.isEqualNode(old) && !isInUse(old)) replace(old, fresh);
  }
}

if (toggle && stale) {
  toggle.parentElement?.removeAttribute("hidden");
  for (let tookMs = 0; ; ) {
    // A store that is slow to answer is asked less often.
    await new Promise((resume) => setTimeout(resume, Math.max(EVERY_MS, 50 * tookMs)));
    if (document.hidden || !toggle.checked) continue;
    const start = performance.now();
    try {
      await refresh();
      tookMs = Math.min(performance.now() - start, 600);
      stale.hidden = true;
    } catch (error) {
      const cause = error instanceof Error && error.name === "Error" ? error.message : "the gateway does not answer";
      stale.textContent = `These figures are no longer current: ${cause}.`;
      stale.hidden = false;
    }
  }
}
