// The values that the kernels computed, and the state of the controls.

const data = JSON.parse(document.getElementById("data").textContent);
const chartTexts = JSON.parse(document.getElementById("chart-texts").textContent);

const state = {
  word: 0,
  position: 0,
  layer: 0,
  head: 0,
  comparedToken: 0, // the token whose nearest neighbors are shown
  mergeCount: 0, // of the prompt's BPE merges that are applied
  paragraphToken: 0, // an index into the concatenated paragraphs
  temperature: 1,
  uniform: data.first_uniform,
  curveIndex: data.history.training_curve.length - 1,
  snapshot: data.snapshots.length - 1,
};

const stageRenderers = {}; // each stage registers its render function under its section's id

const getWord = () => data.words[state.word]; // or the prompt, for a text model
const getLayer = () => getWord().layers[state.layer];
const getTargetToken = () => getWord().tokens[state.position + 1];
const isLayerTensorZero = (name) => data.zero_tensors.includes(`layers.${state.layer}.${name}`);
const getLabel = (token) => data.labels[token] ?? `#${token}`;
const getLabelAt = (position) => getLabel(getWord().tokens[position]);
