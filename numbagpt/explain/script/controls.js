// Each control updates `state`, and the page is then rendered from `state`.

// The sliders and menus whose ids are keys of `state`.
const boundControls = ["layer", "comparedToken", "mergeCount", "temperature", "uniform", "curveIndex", "snapshot"]
  .map(getElement)
  .filter(Boolean);

function renderPage() {
  const word = getWord();
  fillSlots(document, {
    parameterCount: formatInteger(data.config.parameter_count),
    vocabSize: formatInteger(data.config.vocab_size),
    width: formatInteger(data.config.width),
    layerCount: formatInteger(data.config.layer_count),
    headCount: formatInteger(data.config.head_count),
    trainingSize: formatInteger(data.history.training_words ?? data.history.training_characters),
    logVocabSize: formatFixed(Math.log(data.config.vocab_size)),
    stepCount: formatInteger(data.step_count),
    sampleTemperature: formatFixed(data.temperature, 1),
    word: word.title,
    positionCount: word.position_count,
    position: state.position,
    token: getLabelAt(state.position),
    target: getLabel(getTargetToken()),
    layer: state.layer,
    head: state.head,
  });
  getElement("truncation-note").hidden = word.position_count === word.token_losses.length;
  document.body.style.setProperty("--toolbar-height", `${document.querySelector(".toolbar").offsetHeight}px`);
  renderStages(Object.keys(stageRenderers));
}

function renderStages(names) {
  for (const name of names) stageRenderers[name]();
  shiftClippedLabels(names.map(getElement));
  for (const control of boundControls) {
    control.value = state[control.id];
    // A screen reader would otherwise announce a snapshot's index instead of its step.
    if (control.type === "range") control.ariaValueText = control.previousElementSibling.innerText;
  }
}

/** Set `state[name]`. A control inside a stage renders only that stage, which keeps sliders smooth. */
function updateState(name, value) {
  state[name] = value;
  const section = getElement(name)?.closest("section");
  if (section) renderStages([section.id]);
  else renderPage();
}

function selectPosition(position) {
  const group = getElement("positions");
  const option = group.children[position];
  option.control.checked = true;
  group.scrollLeft = option.offsetLeft - (group.clientWidth - option.offsetWidth) / 2;
  state.comparedToken = getWord().tokens[position];
  updateState("position", position);
}

function selectWord(wordIndex) {
  state.word = wordIndex;
  const positionCount = getWord().position_count;
  const createOption = (position) =>
    createElement(
      "label",
      { class: "radio-option" },
      createElement("input", { type: "radio", name: "position", value: position, autocomplete: "off" }),
      createElement("span", {}, createElement("b", {}, getLabelAt(position)), " ", createElement("small", {}, position)),
    );
  getElement("positions").replaceChildren(...createIndices(positionCount).map(createOption));
  if (data.is_text) {
    resetMerges();
    resetParagraphs();
  }
  // The report prints the last position. A better model's distribution has little entropy there.
  selectPosition(data.is_reference ? positionCount - 1 : Math.floor(positionCount / 2));
}

document.addEventListener("input", ({ target }) => {
  const [name, value] = [target.name || target.id, Number(target.value)];
  if (name === "word") selectWord(value);
  else if (name === "position") selectPosition(value);
  else updateState(name, value);
});
getElement("resample").addEventListener("click", () => updateState("uniform", Math.random()));

// In a notebook's iframe, a link to "#stage" would load the notebook's own URL.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const section = document.querySelector(link.hash);
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  });
}

// A notebook's iframe lays the page out only after this script has run, and fires no resize event.
let renderedWidth = document.body.clientWidth;
new ResizeObserver(() => {
  if (document.body.clientWidth !== renderedWidth) renderPage();
  renderedWidth = document.body.clientWidth;
}).observe(document.querySelector(".toolbar"));

getElement("comparedToken").append(...Object.keys(data.neighbors).map((token) => new Option(getLabel(token), token)));
selectWord(0);
