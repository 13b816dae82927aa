const MOVING_AVERAGE_WINDOW = 50;

const getYValues = (points) => points.map(([, y]) => y);

function computeMovingAverage(curve) {
  return curve.map(([step], i) => {
    const losses = getYValues(curve.slice(Math.max(0, i + 1 - MOVING_AVERAGE_WINDOW), i + 1));
    return [step, computeSum(losses) / losses.length];
  });
}

function computePaddedYRange(points) {
  const [min, max] = findRange(getYValues(points));
  const padding = 0.06 * (max - min) + 0.001;
  return [min - padding, max + padding];
}

function renderLossCurve() {
  const { training_curve: trainingCurve, validation_curve: validationCurve } = data.history;
  const { uniform_loss: uniform, bigram_loss: bigram, fourgram_loss: fourgram } = data.history;
  const { best_step: bestStep, validation_loss: bestLoss } = data.history;
  const baselines = Object.entries({ uniform, bigram, fourgram }).filter(([, loss]) => Number.isFinite(loss));
  const bestPoints = bestLoss === null ? [] : [[bestStep, bestLoss]];
  const range = computePaddedYRange([...trainingCurve, ...validationCurve, ...baselines, ...bestPoints]);
  const lastStep = Math.max(data.step_count, 1);
  const plot = createLossPlot("loss-curve", 320, [0, lastStep], range, chartTexts.step);
  if (data.is_reference) plot.addCurve(trainingCurve, "per-step");
  for (const [name, loss] of baselines) plot.addCurve([[0, loss], [lastStep, loss]], name);
  plot.addCurve(data.is_reference ? computeMovingAverage(trainingCurve) : trainingCurve, "training");
  plot.addCurve(validationCurve, "validation");
  for (const point of bestPoints) plot.addDot(point, "best-step");
  const selectedPoint = trainingCurve[state.curveIndex];
  if (selectedPoint) plot.addDot(selectedPoint);
  fillSlots(getElement("learning"), {
    tokensPerCharacter: formatFixed(uniform / Math.log(data.config.vocab_size), 5),
    step: selectedPoint && formatInteger(selectedPoint[0]),
    loss: selectedPoint && formatFixed(selectedPoint[1]),
    ...Object.fromEntries(baselines.map(([name, loss]) => [name, formatFixed(loss)])),
    ...(bestPoints.length && { bestStep: formatInteger(bestStep), bestLoss: formatFixed(bestLoss) }),
  });
}

function renderWeightCurve({ curve, weight, loss, gradient }) {
  const xRange = [curve[0][0], curve.at(-1)[0]];
  const radius = (xRange[1] - xRange[0]) / 5;
  const tangent = [-radius, radius].map((offset) => [weight + offset, loss + gradient * offset]);
  const yRange = computePaddedYRange([...curve, ...tangent]);
  const plot = createLossPlot("weight-curve", 260, xRange, yRange, chartTexts.weight);
  plot.addCurve(curve, "training");
  plot.addCurve(tangent, "tangent");
  plot.addDot([weight, loss]);
}

function formatAdamSlots({ step, learning_rate: learningRate, epsilon, mean, variance, weight }, gradient) {
  const formatUpdate = ({ beta, before }) =>
    `${formatFixed(beta, 2)} · ${formatOperand(before, formatSignificant)} + ` +
    `${formatFixed(1 - beta, 2)} · ${formatOperand(gradient, formatSignificant)}`;
  return {
    adamStep: formatInteger(step),
    updateCount: step + 1,
    meanSum: formatUpdate(mean),
    mean: formatSignificant(mean.after),
    meanCorrected: formatSignificant(mean.corrected),
    numerator: formatOperand(mean.corrected, formatSignificant),
    varianceSum: formatUpdate(variance),
    variance: formatSignificant(variance.after),
    varianceCorrected: formatSignificant(variance.corrected),
    learningRate: formatSignificant(learningRate),
    epsilon: formatSignificant(epsilon),
    updatedWeight: formatFixed(weight),
  };
}

stageRenderers.learning = () => {
  const [section, check] = [getElement("learning"), getWord().gradient_check];
  renderLossCurve();
  renderWeightCurve(check);
  const lossChange = check.adam ? check.gradient * (check.adam.weight - check.weight) : 0; // to first order
  applyConditions(section, { lossDecreases: lossChange < 0, lossIncreases: lossChange > 0 });
  const digits = 7 - Math.round(Math.log10(check.delta)); // so that the difference keeps seven
  fillSlots(section, {
    weightToken: getLabel(check.token),
    weightName: `wte[${check.token}][${check.feature}]`,
    weight: formatFixed(check.weight),
    gradient: formatFixed(check.gradient),
    numericalGradient: formatFixed(check.numerical_gradient),
    delta: formatSignificant(check.delta),
    lossPlus: formatFixed(check.loss_plus, digits),
    lossMinus: formatFixed(check.loss_minus, digits),
    ...(check.adam && formatAdamSlots(check.adam, check.gradient)),
  });
};
