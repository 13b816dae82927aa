function computeSoftmax(logits, temperature) {
  const maxLogit = findMax(logits); // subtracted first, so that no exponential overflows
  const exponentials = logits.map((logit) => Math.exp((logit - maxLogit) / temperature));
  const sum = computeSum(exponentials);
  return exponentials.map((exponential) => exponential / sum);
}

/** Return each token's interval [start, end) of the cumulative distribution. */
function computeCdfIntervals(probabilities) {
  let end = 0;
  return probabilities.map((probability, token) => ({ token, start: end, end: (end += probability) }));
}

/** Return the target token and the tokens with the highest logits, sorted by id. */
function selectCandidates(logits) {
  const getPriority = (token) => (token === getTargetToken() ? Infinity : logits[token]);
  const rankedTokens = createIndices(logits.length).sort((a, b) => getPriority(b) - getPriority(a));
  return rankedTokens.slice(0, data.candidate_count).sort((a, b) => a - b);
}

function renderCdf(intervals, sampledInterval) {
  const chart = createChart("cdf", 96);
  const scaleX = createLinearScale([0, 1], 8, chart.width - 8);
  const getWidth = ({ start, end }) => scaleX(end) - scaleX(start);
  const addBox = (interval, className) =>
    chart.addShape("rect", { x: scaleX(interval.start), y: 24, width: getWidth(interval), height: 48, class: className });
  addBox({ start: 0, end: 1 }, "background");
  const visibleIntervals = intervals.filter((interval) => getWidth(interval) >= 1);
  for (const interval of visibleIntervals) addBox(interval, "probability segment");
  addBox(sampledInterval, "highlight");
  chart.addShape("path", { d: `M${scaleX(state.uniform)} 36l-7 -22h14z`, class: "pointer" });
  for (const interval of visibleIntervals) {
    const [label, center] = [getLabel(interval.token), scaleX((interval.start + interval.end) / 2)];
    if (getWidth(interval) > 4 + 8 * label.length) chart.addText(center, 52, label, "token");
  }
  for (const tick of [0, 0.5, 1]) chart.addText(scaleX(tick), 86, tick.toLocaleString(language), "muted");
}

stageRenderers.sampling = () => {
  const [section, word, t] = [getElement("sampling"), getWord(), state.position];
  const logits = word.logits[t];
  const probabilities = computeSoftmax(logits, state.temperature);
  const tokens = selectCandidates(logits);
  const highlightedIndex = tokens.indexOf(getTargetToken());
  const gatherCandidates = (values) => tokens.map((token) => values[token]);
  renderBarChart("logit-bars", tokens, gatherCandidates(logits), {
    highlightedIndex,
    format: (value) => formatFixed(value, 2),
  });
  renderBarChart("probability-bars", tokens, gatherCandidates(probabilities), {
    highlightedIndex,
    format: formatPercent,
    suggestedMax: 0.2,
  });
  fillTable(
    "candidates",
    tokens.map((token) => [createTokenChip(token), formatFixed(logits[token]), createMeter(probabilities[token])]),
    highlightedIndex,
  );
  getElement("other-tokens").hidden = tokens.length === logits.length;

  const intervals = computeCdfIntervals(probabilities);
  const sampledInterval = intervals.find(({ end }) => end > state.uniform) ?? intervals.at(-1);
  renderCdf(intervals, sampledInterval);
  fillSamples("samples", data.samples);

  const { row: topToken, weights } = word.top_tokens[t];
  const exponent = logits[topToken] / state.temperature;
  const intervalDigits = formatFixed(state.uniform) === formatFixed(sampledInterval.end) ? 8 : 4; // to show u < end
  fillSum(section, "products", buildDotProductTerms(weights, word.layers.at(-1).output[t]));
  fillSlots(section, {
    temperature: formatFixed(state.temperature, 2),
    candidateCount: tokens.length,
    remainingProbability: formatPercent(1 - computeSum(gatherCandidates(probabilities))),
    topToken: getLabel(topToken),
    logit: formatFixed(logits[topToken]),
    exponential: formatExp(exponent),
    denominator: formatExp(exponent - Math.log(probabilities[topToken])),
    probability: formatFixed(probabilities[topToken]),
    uniform: formatFixed(state.uniform, intervalDigits),
    firstUniform: formatFixed(data.first_uniform),
    start: formatFixed(sampledInterval.start, intervalDigits),
    end: formatFixed(sampledInterval.end, intervalDigits),
    sampledToken: getLabel(sampledInterval.token),
  });
};
