// The two terms of an attention score: the content, q · k / √d, and ALiBi's position bias.

/** `keyPositions` are those in the window of the selected position. */
function renderAlibi(keyPositions, createRowLabel) {
  const [layer, slope, t] = [getLayer(), data.alibi_slopes[state.head], state.position];
  const [scores, weights] = [layer.scores[state.head], layer.attention[state.head]];
  const mapScores = (compute) =>
    scores.map((row, query) => row.map((score, key) => (score === null ? -Infinity : compute(score, query - key))));
  const contentScores = mapScores((score, distance) => score + slope * distance);
  const biases = mapScores((_, distance) => -slope * distance);
  const [contentWeights, biasWeights] = [contentScores, biases].map((rows) => rows.map((row) => computeSoftmax(row, 1)));
  renderAttentionMatrix("content-matrix", contentWeights, 420);
  renderAttentionMatrix("bias-matrix", biasWeights, 420);
  const createRow = (s) => [
    createRowLabel(s),
    ...[contentScores, biases, scores].map((rows) => formatFixed(rows[t][s])),
    createMeter(contentWeights[t][s]),
    createMeter(weights[t][s]),
  ];
  fillTable("bias-rows", keyPositions.toReversed().map(createRow));
  fillSlots(getElement("attention"), {
    slope: formatSignificant(slope, 5),
    contextLength: formatInteger(data.config.context_length),
  });
}
