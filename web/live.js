// @ts-check
// Keeps the parts marked `data-live` current. Every page works without this.

const EVERY_MS = 3000;

const toggle = /** @type {HTMLInputElement | null} */ (document.querySelector("#live input"));
const stale = document.getElementById("stale");

/**
 * What a node is known by from one load to the next.
 * @param {Node} node
 * @returns {string}
 */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName} ${node.getAttribute("data-key") ?? node.id}` : node.nodeName;
}

/**
 * Makes `old` like `fresh`, and touches only what differs. So the reader keeps the selection, the
 * focus, and whatever is unfolded.
 * @param {Node} old
 * @param {Node} fresh
 * @returns {void}
 */
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }

  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }

  const unused = [...old.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const at = unused.findIndex((it) => keyOf(it) === keyOf(child));
    if (at < 0) return child;
    const [kept] = unused.splice(at, 1);
    update(kept, child);
    return kept;
  });
  for (const gone of unused) gone.remove();

  // Elements go first, so that the white space between them never makes one move.
  const elements = children.filter((child) => child instanceof Element);
  elements.forEach((child, at) => old.children[at] === child || old.insertBefore(child, old.children[at] ?? null));
  children.forEach((child, at) => {
    const previous = children[at - 1] ?? null;
    if (child instanceof Element || (child.parentNode === old && child.previousSibling === previous)) return;
    old.insertBefore(child, previous ? previous.nextSibling : old.firstChild);
  });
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
    update(old, fresh);
  }
}

// After Back, a browser shows what was typed for the next page, and not what this one applies.
addEventListener("pageshow", (event) => {
  if (event.persisted) for (const form of document.forms) form.reset();
});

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
