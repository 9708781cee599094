// Fetches the page again at each refresh, and changes only what differs, so that the reader's place,
// the focus, the selection and the open sections stay as they are. It also helps with the charts.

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
 * The part of a node's text that is selected, by its two ends.
 * @param {Node} node
 * @returns {[number, number] | null}
 */
function selectedPart(node) {
  const selection = getSelection();
  if (!selection || selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  if (!range.intersectsNode(node)) return null;
  const from = range.startContainer === node ? range.startOffset : 0;
  const until = range.endContainer === node ? range.endOffset : Infinity;
  return from < until ? [from, until] : null;
}

/**
 * @param {Node} node
 * @returns {boolean}
 */
function isInUse(node) {
  return node.contains(document.activeElement) || selectedPart(node) !== null;
}

/**
 * Changes the words that differ, one by one, and leaves any that are selected.
 * @param {CharacterData} shown
 * @param {string} fresh
 */
function updateText(shown, fresh) {
  const selected = selectedPart(shown);
  const [oldWords, newWords] = [shown.data, fresh].map((text) => text.split(/(?<=\s)/));
  if (!selected) {
    shown.data = fresh;
  } else if (oldWords.length === newWords.length) {
    // From the end, so that the places of the words before stay true.
    let end = shown.length;
    for (const [index, word] of [...oldWords.entries()].toReversed()) {
      const start = end - word.length;
      const isSelected = start < selected[1] && end > selected[0];
      if (!isSelected && word !== newWords[index]) replaceWord(shown, start, word, newWords[index]);
      end = start;
    }
  }
}

/**
 * The space after it stays, since a selection may begin there.
 * @param {CharacterData} text
 * @param {number} start
 * @param {string} word
 * @param {string} fresh
 */
function replaceWord(text, start, word, fresh) {
  text.replaceData(start, word.trimEnd().length, fresh.trimEnd());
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

  // A node that is moved loses its focus and selection, so the others move around those in use,
  // which stay together where the first of them belongs.
  const all = [...shown.childNodes];
  const inUse = isInUse(shown) ? all.slice(all.findIndex(isInUse), all.findLastIndex(isInUse) + 1) : [];
  let next = shown.firstChild;
  for (const child of wanted) {
    if (child === inUse[0]) next = inUse[inUse.length - 1].nextSibling;
    else if (inUse.includes(child)) continue;
    else if (child === next) next = child.nextSibling;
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
  } else if (shown instanceof CharacterData) {
    updateText(shown, fresh.nodeValue ?? "");
  }
}

/**
 * What the reader is probably looking at, likeliest first. At the top of the page that is only what
 * they have selected, since there they watch for whatever comes first.
 * @param {Element} live
 * @returns {Element[]}
 */
function anchors(live) {
  const isInView = (/** @type {Element} */ element) => {
    const { top, bottom, height } = element.getBoundingClientRect();
    return height > 0 && bottom > 0 && top < innerHeight;
  };
  const inView = [...live.querySelectorAll("tbody tr, p, dl > div, h2, summary, figure")].filter(isInView);
  const inUse = inView.filter(isInUse);
  return scrollY === 0 ? inUse : [...inUse, ...inView.filter((it) => it.matches(":hover")), ...inView];
}

/** The browser scrolls by whole pixels. What it leaves over would add up from update to update. */
let pixelsLeftOver = 0;

/**
 * @param {Element} anchor
 * @param {number} top
 */
function scrollBackTo(anchor, top) {
  const wantedTop = top - pixelsLeftOver;
  scrollBy(0, anchor.getBoundingClientRect().top - wantedTop);
  pixelsLeftOver = (anchor.getBoundingClientRect().top - wantedTop) % 1;
}

/**
 * @param {HTMLElement} live
 * @param {Element} fresh
 */
function updateInPlace(live, fresh) {
  const places = anchors(live).map((anchor) => ({ anchor, top: anchor.getBoundingClientRect().top }));
  // A row that the reader is at stays visible, even if it moves below a table's fold.
  const held = [...live.querySelectorAll("tbody tr")].filter((row) => row === places[0]?.anchor || isInUse(row));
  update(live, fresh);
  for (const row of held) row.toggleAttribute("data-held", true);

  const place = places.find(({ anchor }) => anchor.checkVisibility());
  if (place) scrollBackTo(place.anchor, place.top);
}

/**
 * A finger slides from one part of a chart to the next, as the pointer does.
 * @param {PointerEvent} event
 */
function pointAtChart(event) {
  const slice = document.elementFromPoint(event.clientX, event.clientY)?.closest(".slice[tabindex]");
  const isReading = event.pointerType !== "mouse" || document.activeElement?.matches(".slice");
  if (slice instanceof HTMLElement && isReading) slice.focus({ preventScroll: true });
}

/** @param {KeyboardEvent} event */
function stepThroughChart(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const slices = [...document.querySelectorAll(".slice[tabindex]")];
  const place = slices.findIndex((slice) => slice === event.target);
  const next = step && place >= 0 ? slices[place + step] : null;
  if (next instanceof HTMLElement) next.focus();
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
 * After a restart, lagtail knows no group until it has read Kafka again.
 * @param {Element} page
 * @returns {string | undefined}
 */
function whyNotKnownYet(page) {
  return page.querySelector("[data-not-known-yet]")?.textContent ?? undefined;
}

/**
 * @param {HTMLElement} warning
 * @param {string} text
 */
function warn(warning, text) {
  // A screen reader announces it each time that it is set.
  if (warning.textContent !== text) warning.textContent = text;
  warning.hidden = false;
}

/**
 * @param {HTMLElement} live
 * @param {HTMLElement} warning
 */
async function keepFresh(live, warning) {
  if (!document.hidden) {
    const fresh = await fetchFresh();
    const time = live.querySelector("header time")?.textContent;
    if (!fresh) {
      warn(warning, `This page is stale: lagtail has not answered since ${time}.`);
    } else if (whyNotKnownYet(fresh) && !whyNotKnownYet(live)) {
      warn(warning, `This page is stale: it is as of ${time} (${whyNotKnownYet(fresh)}).`);
    } else {
      updateInPlace(live, fresh);
      warning.hidden = true;
    }
  }
  setTimeout(() => keepFresh(live, warning), Number(live.dataset.refreshMillis));
}

const live = document.getElementById("live");
const warning = document.getElementById("stale");
if (live && warning) setTimeout(() => keepFresh(live, warning), Number(live.dataset.refreshMillis));
addEventListener("pointerdown", pointAtChart);
addEventListener("pointermove", pointAtChart);
addEventListener("keydown", stepThroughChart);
