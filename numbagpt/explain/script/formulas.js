// Formulas with their values substituted. A long sum shows its largest terms, and all on request.

const MAX_TERM_COUNT = 4;

const formatAddition = (first, second) => `${formatFixed(first)} + ${formatOperand(second)}`;

const buildDotProductTerms = (left, right) =>
  left.map((value, i) => ({
    magnitude: Math.abs(value * right[i]),
    text: `${formatOperand(value)}\u00a0·\u00a0${formatOperand(right[i])}`,
  }));

/** Fill the slot `name` with `terms`. Each has a `text`, and a `magnitude` by which it is ranked. */
function fillSum(root, name, terms) {
  const joinTerms = (subset) => subset.map(({ text }) => text).join(" + ");
  const isTruncated = terms.length > MAX_TERM_COUNT;
  const largestTerms = terms.toSorted((a, b) => b.magnitude - a.magnitude).slice(0, MAX_TERM_COUNT - 1);
  const summary = isTruncated ? `${joinTerms(largestTerms)} + …` : joinTerms(terms);
  fillSlots(root, { [name]: summary, [`${name}Full`]: joinTerms(terms) });
  applyConditions(root, { [`${name}IsTruncated`]: isTruncated });
}

function fillRmsNorm(root, inputs, { square_sums: squareSums, rms, first_outputs: firstOutputs, shift }) {
  const t = state.position;
  const squares = inputs[t].map((value) => ({ magnitude: Math.abs(value), text: `${formatOperand(value)}²` }));
  fillSum(root, "squares", squares);
  fillSlots(root, {
    squareSum: formatFixed(squareSums[t]),
    normInput: formatFixed(inputs[t][0]),
    rms: formatFixed(rms[t]),
    normOutput: formatFixed(firstOutputs[t]),
  });
  if (!shift) return;
  fillSlots(root, {
    shiftSum: `${formatAddition(firstOutputs[t], shift.weight)} · ${formatOperand(firstOutputs[t - 1] ?? 0)}`,
    shiftOutput: formatFixed(shift.first_outputs[t]),
  });
}
