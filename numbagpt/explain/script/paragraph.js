// Paragraphs whose tokens are colored by their loss, and the predictions for the selected token.

/** Create the tokens' radio buttons. Rendering does not replace them, so they keep the focus. */
function resetParagraphs() {
  const { paragraphs } = getWord();
  let index = 0;
  const createToken = ({ token, text, loss }) => {
    const input = createElement("input", { type: "radio", name: "paragraphToken", value: index++, autocomplete: "off" });
    const title = `${getLabel(token)}: ${formatFixed(loss, 2)}`;
    const style = `--loss: ${Math.min(loss / Math.log(data.config.vocab_size), 1)}`;
    input.ariaLabel = title;
    return createElement("label", { style, title }, input, createElement("span", {}, text.replaceAll("\n", "↵\n")));
  };
  for (const i of [0, 1]) getElement(`paragraph-${i}`).replaceChildren(...(paragraphs[i] ?? []).map(createToken));
  applyConditions(getElement("loss"), { hasSampledParagraph: paragraphs.length > 1 });
  state.paragraphToken = paragraphs[0].length - 1;
  getElement("paragraph-0").lastChild.control.checked = true;
}

function renderPredictions() {
  const { token, loss, predictions, probabilities } = getWord().paragraphs.flat()[state.paragraphToken];
  const rows = predictions.map((prediction, i) => [createTokenChip(prediction), createMeter(probabilities[i])]);
  fillTable("predictions", rows, predictions.indexOf(token));
  fillSlots(getElement("loss"), {
    selectedToken: getLabel(token),
    selectedProbability: formatPreciseProbability(loss),
    selectedLoss: formatFixed(loss),
  });
}
