function createTile(token, isHighlighted) {
  return createElement(
    "span",
    { class: isHighlighted ? "highlighted" : "" },
    createElement("b", {}, getLabel(token)),
    createElement("small", {}, token),
  );
}

stageRenderers.tokens = () => {
  const { tokens, position_count: positionCount } = getWord();
  const displayedTokens = data.is_text ? tokens.slice(0, positionCount + 1) : tokens;
  getElement("word-tiles").replaceChildren(...displayedTokens.map((token, t) => createTile(token, t === state.position)));
  getElement("vocabulary-tiles").replaceChildren(
    ...data.projection.tokens.map((token) => createTile(token, token === tokens[state.position])),
  );
  fillSlots(getElement("tokens"), {
    characterCount: formatInteger(data.config.vocab_size - 1),
    ids: displayedTokens.join(" ") + (displayedTokens.length < tokens.length ? " …" : ""),
  });
  if (data.is_text) renderMerges(displayedTokens.slice(1));
};
