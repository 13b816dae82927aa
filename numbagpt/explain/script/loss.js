stageRenderers.loss = () => {
  const { text, tokens, token_losses: tokenLosses } = getWord();
  const [section, selectedLoss] = [getElement("loss"), tokenLosses[state.position]];
  const meanLoss = computeSum(tokenLosses) / tokenLosses.length;
  const uniformLoss = Math.log(data.config.vocab_size);
  renderBarChart("loss-bars", tokens.slice(1), tokenLosses, {
    highlightedIndex: state.position,
    format: (value) => formatFixed(value, 2),
    suggestedMax: uniformLoss,
    height: 230,
    referenceLines: [
      { value: uniformLoss, className: "uniform" },
      { value: meanLoss, className: "mean" },
    ],
  });
  const createRow = (nats, t) => [
    createElement("span", {}, createTokenChip(tokens[t]), " → ", createTokenChip(tokens[t + 1])),
    formatPreciseProbability(nats),
    formatFixed(nats),
    formatFixed(nats / Math.LN2),
  ];
  fillTable("loss-rows", tokenLosses.map(createRow), state.position);
  scrollToRow("loss-rows", state.position);
  fillSum(section, "sum", tokenLosses.map((nats) => ({ magnitude: nats, text: formatFixed(nats) })));
  fillSlots(section, {
    probability: formatPreciseProbability(selectedLoss),
    nats: formatFixed(selectedLoss),
    bits: formatFixed(selectedLoss / Math.LN2),
    tokenCount: tokenLosses.length,
    loss: formatFixed(meanLoss),
    perplexity: formatPerplexity(meanLoss),
    characterCount: [...text].length,
    characterLoss: formatFixed(computeSum(tokenLosses) / [...text].length),
  });
  if (data.is_text) renderPredictions();
};
