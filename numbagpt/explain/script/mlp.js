stageRenderers.mlp = () => {
  const [section, layer, t] = [getElement("mlp"), getLayer(), state.position];
  const selectVectors = (...names) => Object.fromEntries(names.map((name) => [name, layer[name][t]]));
  fillVectors(selectVectors("hidden", "active"));
  fillVectors(selectVectors("input", "attention_output", "middle", "mlp_output", "output"));

  const [hidden, active] = [layer.hidden[t], layer.active[t]];
  const { row: maxIndex, weights } = layer.top_neurons[t];
  const minIndex = hidden.indexOf(findMin(hidden));
  applyConditions(section, { isAblated: isLayerTensorZero("down") });
  fillRmsNorm(section, layer.middle, layer.mlp_norm);
  fillSum(section, "products", buildDotProductTerms(weights, layer.mlp_input[t]));
  fillSlots(section, {
    neuronCount: formatInteger(hidden.length),
    activeCount: formatInteger(layer.active_counts[t]),
    maxIndex,
    maxHidden: formatFixed(hidden[maxIndex]),
    maxActive: formatFixed(active[maxIndex]),
    minHidden: formatFixed(hidden[minIndex]),
    minActive: formatFixed(active[minIndex]),
    sum: formatAddition(layer.middle[t][0], layer.mlp_output[t][0]),
    output: formatFixed(layer.output[t][0]),
  });
};
