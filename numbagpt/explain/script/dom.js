// Fill the templates' elements. Every value is inserted as a text node, never as markup.

const getElement = (id) => document.getElementById(id);

function populateElement(element, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const createElement = (tag, attributes = {}, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

const createSvgElement = (tag, attributes = {}, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Write each of `values` into the `{name}` slots of the texts and formulas within `root`. */
function fillSlots(root, values) {
  for (const slot of root.querySelectorAll("[data-value]")) {
    if (slot.dataset.value in values) slot.textContent = values[slot.dataset.value];
  }
}

/** Show or hide each element within `root` whose `data-condition` is a key of `conditions`. */
function applyConditions(root, conditions) {
  for (const element of root.querySelectorAll("[data-condition]")) {
    if (element.dataset.condition in conditions) element.hidden = !conditions[element.dataset.condition];
  }
}

const createTokenChip = (token) => createElement("samp", {}, getLabel(token));

function fillTable(id, rows, highlightedIndex = -1) {
  const createRow = (cells, index) =>
    createElement(
      "tr",
      index === highlightedIndex ? { class: "highlighted" } : {},
      ...cells.map((cell) => createElement("td", {}, cell)),
    );
  getElement(id).replaceChildren(...rows.map(createRow));
}

/** Scroll a table's container, but not the page, to center the row `index`. */
function scrollToRow(id, index) {
  const container = getElement(id).closest(".scroll-container");
  container.scrollTop = getElement(id).rows[index].offsetTop - container.clientHeight / 2;
}

/** Return an element with `value`, which is at most 1, and a bar of proportional length. */
function createMeter(value) {
  const bar = createElement("i", { style: `width: ${100 * Math.max(value, 0)}%` });
  return createElement("span", { class: "meter" }, formatFixed(value), createElement("span", {}, bar));
}

const KNOWN_WORD = 0; // a `RedactionReason`
const MAX_PROMPT_SUFFIX_LENGTH = 60;

/** Show the end of the prompt, followed by `continuation`. */
function fillContinuation(id, continuation) {
  const characters = [...getWord().text];
  const ellipsis = characters.length > MAX_PROMPT_SUFFIX_LENGTH ? "…" : "";
  const prompt = createElement("b", {}, ellipsis + characters.slice(-MAX_PROMPT_SUFFIX_LENGTH).join(""));
  getElement(id).replaceChildren(createElement("li", { dir: "auto" }, prompt, continuation));
}

/** List `samples`. A number is a `RedactionReason`. A text model has one sample for each prompt. */
function fillSamples(id, samples) {
  if (data.is_text) return fillContinuation(id, samples[state.word]);
  applyConditions(getElement(id).parentElement, { hasKnownWord: samples.includes(KNOWN_WORD) });
  const createPlaceholder = (text) => createElement("li", { class: "placeholder" }, text);
  const createItem = (sample) => {
    if (typeof sample === "number") return createPlaceholder(chartTexts.redacted[sample]);
    return sample ? createElement("li", { dir: "auto" }, sample) : createPlaceholder(chartTexts.empty);
  };
  getElement(id).replaceChildren(...samples.map(createItem));
}

/** Return an SVG with one bar per value, up or down from the axis. `limit` is full height. */
function createBars(values, limit) {
  const buildPath = (sign) =>
    values.map((value, i) => (sign * value > 0 ? `M${i + 0.14} 0v${-value / limit}h.72V0z` : "")).join("");
  return createSvgElement(
    "svg",
    { viewBox: `0 -1 ${values.length} 2`, preserveAspectRatio: "none" },
    createSvgElement("path", { class: "axis", d: `M0 0H${values.length}` }),
    createSvgElement("path", { class: "positive", d: buildPath(1) }),
    createSvgElement("path", { class: "negative", d: buildPath(-1) }),
  );
}

const computeAxisLimit = (vectors) => findMax(vectors.flat().map(Math.abs)) || 1;

const createNumberCells = (values) => values.map((value) => createElement("span", {}, `${formatFixed(value)} `));

/** Render `vectors`, keyed by element id. They share one scale, so that sums are visible. */
function fillVectors(vectors, limit = computeAxisLimit(Object.values(vectors))) {
  for (const [id, values] of Object.entries(vectors)) {
    getElement(id).querySelector(".bars").replaceChildren(createBars(values, limit));
    getElement(id).querySelector(".numbers").replaceChildren(...createNumberCells(values));
  }
}
