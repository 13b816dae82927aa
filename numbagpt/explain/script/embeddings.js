/** Render the projection and the nearest neighbors; `phase` is "before" or "after" training. */
function renderNeighbors(phase, points, neighbors) {
  const { tokens, cosines } = neighbors[state.comparedToken];
  const domainPoints = [...data.projection.points, ...(data.initial_neighbors ? data.snapshots[0].points : [])];
  renderProjection(`projection-${phase}`, points, domainPoints, state.comparedToken, tokens);
  fillTable(`neighbors-${phase}`, tokens.map((token, i) => [createTokenChip(token), createMeter(cosines[i])]));
}

stageRenderers.embeddings = () => {
  const [section, word, t] = [getElement("embeddings"), getWord(), state.position];
  fillVectors({ wte: word.wte[t], ...(word.wpe && { wpe: word.wpe[t], embedded: word.embedded[t] }) });
  renderNeighbors("after", data.projection.points, data.neighbors);
  if (data.initial_neighbors) renderNeighbors("before", data.snapshots[0].points, data.initial_neighbors);

  const { tokens, cosines, dot_product: dotProduct, norms } = data.neighbors[state.comparedToken];
  fillRmsNorm(section, word.embedded, word.norm);
  fillSlots(section, {
    sum: word.wpe && formatAddition(word.wte[t][0], word.wpe[t][0]),
    tokenId: word.tokens[t],
    embedded: formatFixed(word.embedded[t][0]),
    comparedToken: getLabel(state.comparedToken),
    nearestToken: getLabel(tokens[0]),
    dotProduct: formatFixed(dotProduct),
    norms: norms.map((norm) => formatFixed(norm)).join(" · "),
    cosine: formatFixed(cosines[0]),
  });
};
