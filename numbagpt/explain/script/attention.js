// t is the query position, and s a key position.
stageRenderers.attention = () => {
  const [section, layer, t] = [getElement("attention"), getLayer(), state.position];
  layer.attention.forEach((weights, head) => {
    const squares = createAttentionSquares(weights, 100 / weights.length, 0);
    getElement(`head-${head}`).replaceChildren(createSvgElement("svg", { viewBox: "0 0 100 100" }, ...squares));
  });
  renderAttentionMatrix("attention-matrix", layer.attention[state.head], 420);

  const headSize = data.config.width / data.config.head_count;
  const sliceHead = (vector) => vector.slice(state.head * headSize, (state.head + 1) * headSize);
  const [query, attended] = [sliceHead(layer.query[t]), sliceHead(layer.attended[t])];
  const [keys, values] = [layer.key, layer.value].map((rows) => rows.slice(0, t + 1).map(sliceHead));
  const [scores, weights] = [layer.scores[state.head][t], layer.attention[state.head][t]];
  const keyPositions = createIndices(t + 1).slice(-data.config.context_length);
  const selectKeys = (row) => keyPositions.map((s) => row[s]);
  const topPosition = scores.indexOf(findMax(selectKeys(scores)));
  const createSparkline = (vectors, s) =>
    createElement("span", { class: "sparkline" }, createBars(vectors[s], computeAxisLimit(vectors)));
  const createNumberGrid = (vector) => createElement("span", { class: "numbers" }, ...createNumberCells(vector));
  const createRowLabel = (s) =>
    createElement("span", {}, createElement("small", {}, s), " ", createTokenChip(getWord().tokens[s]));
  fillVectors({ query });
  fillVectors({ attended });
  fillTable(
    "attention-rows",
    keyPositions.map((s) => [
      createRowLabel(s),
      createSparkline(keys, s),
      formatFixed(scores[s]),
      createMeter(weights[s]),
      createSparkline(values, s),
    ]),
  );
  scrollToRow("attention-rows", keyPositions.length - 1);
  fillTable(
    "attention-numbers",
    keyPositions.map((s) => [createRowLabel(s), createNumberGrid(keys[s]), createNumberGrid(values[s])]),
  );
  if (data.config.has_alibi) renderAlibi(keyPositions, createRowLabel);

  applyConditions(section, {
    isAblated: isLayerTensorZero("out"),
    isUniform: isLayerTensorZero("query") || isLayerTensorZero("key"),
  });
  fillRmsNorm(section, layer.input, layer.attention_norm);
  fillSum(section, "products", buildDotProductTerms(query, keys[topPosition]));
  const createExponential = (score) => ({ magnitude: score, text: `exp(${formatFixed(score)})` });
  fillSum(section, "exponentials", selectKeys(scores).map(createExponential));
  fillSum(section, "weightedValues", selectKeys(buildDotProductTerms(weights, values.map((value) => value[0]))));
  fillSlots(section, {
    headSize,
    topToken: getLabelAt(topPosition),
    topPosition,
    distance: t - topPosition,
    score: formatFixed(scores[topPosition]),
    weight: formatFixed(weights[topPosition]),
    attended: formatFixed(attended[0]),
  });
};
