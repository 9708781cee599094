// Fetches the page again at each refresh, and changes only what differs, so that the scroll
// position, the focus, the selection and the open sections stay as they are.

const PATIENCE_MILLIS = 10_000;

/**
 * A node is updated from the next one with the same key.
 * @param {Node} node
 * @returns {string}
 */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("data-key") ?? node.getAttribute("class")}`;
}

/**
 * @param {Node} node
 * @returns {boolean}
 */
function isSelected(node) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(node, true);
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function updateAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function updateChildren(shown, fresh) {
  const spare = Map.groupBy(shown.childNodes, keyOf);
  const wanted = Array.from(fresh.childNodes, (child) => {
    const match = spare.get(keyOf(child))?.shift();
    if (match) update(match, child);
    return match ?? child;
  });
  for (const unwanted of [...spare.values()].flat()) unwanted.remove();

  // A node that is moved loses its focus and selection, so the others move around it.
  let next = shown.firstChild;
  for (const child of wanted) {
    const isInUse = () => child.contains(document.activeElement) || isSelected(child);
    if (child === next || (child.parentNode === shown && isInUse())) next = child.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/**
 * @param {Node} shown
 * @param {Node} fresh
 */
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown instanceof Element && fresh instanceof Element) {
    updateAttributes(shown, fresh);
    updateChildren(shown, fresh);
  } else if (!isSelected(shown)) {
    shown.nodeValue = fresh.nodeValue;
  }
}

/** @returns {Promise<Element | null>} `null` if lagtail did not answer. */
async function fetchFresh() {
  try {
    // fetch refuses an address that holds a password, as `location.href` can.
    const address = location.origin + location.pathname + location.search;
    const signal = AbortSignal.timeout(PATIENCE_MILLIS);
    const reply = await fetch(address, { cache: "no-store", signal });
    return new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("#live");
  } catch {
    return null;
  }
}

/**
 * @param {HTMLElement} live
 * @param {HTMLElement} warning
 */
async function keepFresh(live, warning) {
  if (!document.hidden) {
    const fresh = await fetchFresh();
    if (fresh) {
      update(live, fresh);
    } else if (warning.hidden) {
      const time = live.querySelector("header time")?.textContent;
      warning.textContent = `This page is stale: lagtail has not answered since ${time}.`;
    }
    warning.hidden = fresh !== null;
  }
  setTimeout(() => keepFresh(live, warning), Number(live.dataset.refreshMillis));
}

const live = document.getElementById("live");
const warning = document.getElementById("stale");
if (live && warning) setTimeout(() => keepFresh(live, warning), Number(live.dataset.refreshMillis));
