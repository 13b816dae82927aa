// SVG charts. Each is rendered at its container's width, so labels keep their size on a phone.

/** Return an empty chart in the container `id`. The container scrolls if `minWidth` exceeds it. */
function createChart(id, height, minWidth = 0) {
  const container = getElement(id);
  const width = Math.max(container.clientWidth, minWidth, 200);
  const svg = createSvgElement("svg", { width, height, viewBox: `0 0 ${width} ${height}` });
  container.replaceChildren(svg);
  const addShape = (tag, attributes, ...children) => svg.appendChild(createSvgElement(tag, attributes, ...children));
  const addText = (x, y, text, className = "") => addShape("text", { x, y, class: className }, text);
  const addLine = (points, className) => addShape("polyline", { points: points.join(" "), class: className });
  const scrollTo = (x) => (container.scrollLeft = x - container.clientWidth / 2);
  return { width, height, addShape, addText, addLine, scrollTo };
}

const MAX_CHART_LABEL_LENGTH = 11;
const CHARACTER_WIDTH = 0.61; // of a monospace font, relative to its size
const FULL_WIDTH_CHARACTER = /[\u2e80-\u{10ffff}]/gu;

function getChartLabel(token) {
  const characters = [...getLabel(token)];
  if (characters.length <= MAX_CHART_LABEL_LENGTH) return getLabel(token);
  return `${characters.slice(0, MAX_CHART_LABEL_LENGTH - 1).join("")}…`;
}

/** Return the width of the longest label of `tokens`, in pixels. */
function estimateLabelWidth(tokens, fontSize) {
  const lengths = tokens.map((token) => getChartLabel(token).replace(FULL_WIDTH_CHARACTER, "--").length);
  return findMax(lengths) * CHARACTER_WIDTH * fontSize;
}

const rotateLabel = (label) =>
  label.setAttribute("transform", `rotate(-90 ${label.getAttribute("x")} ${label.getAttribute("y")})`);

/** Shift inwards each label that its SVG would clip. Its width is known only after layout. */
function shiftClippedLabels(sections) {
  const labels = sections.flatMap((section) => [...section.querySelectorAll("text:not([transform])")]);
  const offsets = labels.map((label) => {
    const { x, width } = label.getBBox();
    return Math.max(-x, 0) + Math.min(label.ownerSVGElement.width.baseVal.value - x - width, 0);
  });
  labels.forEach((label, i) => offsets[i] && label.setAttribute("dx", offsets[i]));
}

const createLinearScale = ([min, max], start, end) => (value) =>
  start + ((value - min) / (max - min || 1)) * (end - start);

/** Return `{value, text}` for each axis tick. The step is 1, 2 or 5 times a power of ten. */
function computeTicks([min, max], maxIntervalCount) {
  const minStep = (max - min || 1) / maxIntervalCount;
  const unit = 10 ** Math.floor(Math.log10(minStep));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= minStep);
  const firstIndex = Math.ceil(min / step);
  const digits = Math.max(0, -Math.floor(Math.log10(step)));
  return createIndices(Math.floor(max / step + 1e-9) - firstIndex + 1).map((i) => {
    const value = (firstIndex + i) * step;
    return { value, text: digits ? formatFixed(value, digits) : formatInteger(value) };
  });
}

/** Return a chart with the loss on its y axis. `addCurve` and `addDot` take data coordinates. */
function createLossPlot(id, height, xRange, yRange, xTitle) {
  const chart = createChart(id, height);
  const [left, right, bottom] = [40, chart.width - 18, height - 40];
  const [scaleX, scaleY] = [createLinearScale(xRange, left, right), createLinearScale(yRange, bottom, 24)];
  for (const { value, text } of computeTicks(yRange, 6)) {
    chart.addLine([[left, scaleY(value)], [right, scaleY(value)]], "grid");
    chart.addText(left - 6, scaleY(value), text, "muted end");
  }
  for (const { value, text } of computeTicks(xRange, chart.width / 70)) {
    chart.addText(scaleX(value), bottom + 14, text, "muted");
  }
  chart.addText(0, 8, chartTexts.loss, "muted start");
  chart.addText((left + right) / 2, height - 8, xTitle, "muted");
  const addCurve = (points, className) => chart.addLine(points.map(([x, y]) => [scaleX(x), scaleY(y)]), className);
  const addDot = ([x, y], className = "dot") =>
    chart.addShape("circle", { cx: scaleX(x), cy: scaleY(y), r: 5.5, class: className });
  return { addCurve, addDot };
}

/** Render one bar per token. The y axis extends at least to `suggestedMax`. */
function renderBarChart(id, tokens, values, options) {
  const { highlightedIndex, format, suggestedMax = 0, height = 170, referenceLines = [] } = options;
  const range = [Math.min(0, findMin(values)), Math.max(suggestedMax, findMax(values))];
  const needsWidePitch = data.is_text || tokens.some((token) => getLabel(token).match(FULL_WIDTH_CHARACTER));
  const margin = 12;
  const width = Math.max(getElement(id).clientWidth, 200, tokens.length * (needsWidePitch ? 15 : 10) + margin);
  const pitch = Math.min((width - margin) / tokens.length, 90);
  // BPE tokens that are wider than their bars are written vertically, below the chart.
  const hasVerticalLabels = data.is_text && estimateLabelWidth(tokens, 14) > pitch - 2;
  const labelHeight = hasVerticalLabels ? Math.max(estimateLabelWidth(tokens, 14) + 10, 24) : 24;
  const chart = createChart(id, height + labelHeight - 24, width);
  const bottom = height - 26;
  const scaleY = createLinearScale(range, range[0] < 0 ? bottom - 16 : bottom, 18);
  const maxIndex = values.indexOf(findMax(values));
  for (const { value, className } of referenceLines) {
    chart.addLine([[0, scaleY(value)], [pitch * tokens.length + 8, scaleY(value)]], className);
  }
  values.forEach((value, i) => {
    const label = getChartLabel(tokens[i]);
    const center = (i + 0.5) * pitch + 4;
    const [barTop, barBottom] = [scaleY(Math.max(value, 0)), scaleY(Math.min(value, 0))];
    const bar = { x: center - 0.36 * pitch, y: barTop, width: 0.72 * pitch, height: barBottom - barTop };
    const tooltip = createSvgElement("title", {}, `${label}: ${formatFixed(value)}`);
    chart.addShape("rect", { ...bar, class: value < 0 ? "negative" : "positive" }, tooltip);
    const isLocalMax = value >= findMax(values.slice(Math.max(i - 2, 0), i + 3));
    if (pitch >= 30 || i === maxIndex || (i === highlightedIndex && isLocalMax)) {
      chart.addText(center, value < 0 ? barBottom + 9 : barTop - 8, format(value), "small outlined");
    }
    if (i === highlightedIndex) {
      const boxWidth = Math.min(pitch, hasVerticalLabels ? 24 : Math.max(estimateLabelWidth([tokens[i]], 14) + 8, 36));
      const box = { x: center - boxWidth / 2, y: bottom + 1, width: boxWidth, height: labelHeight };
      chart.addShape("rect", { ...box, rx: 4, class: "highlight" });
      chart.scrollTo(center);
    }
    if (hasVerticalLabels) rotateLabel(chart.addText(center, bottom + 6, label, "token end"));
    else if (label.length > 2 && pitch < 30) rotateLabel(chart.addText(center, bottom + 13, label, "token tiny"));
    else chart.addText(center, bottom + 13, label, "token");
  });
}

const MIN_VISIBLE_WEIGHT = 1e-4;

/** Return a square for each query position t and key position s, with area ∝ `weights[t][s]`. */
function createAttentionSquares(weights, cellSize, margin) {
  return weights.flatMap((row, t) =>
    row.flatMap((weight, s) => {
      if (weight < MIN_VISIBLE_WEIGHT) return [];
      const side = Math.sqrt(weight) * cellSize * 0.92;
      const [x, y] = [s, t].map((index) => margin + (index + 0.5) * cellSize - side / 2);
      return createSvgElement("rect", { x, y, width: side, height: side, rx: side / 10, class: "probability" });
    }),
  );
}

function renderAttentionMatrix(id, weights, maxHeight) {
  const tokens = getWord().tokens.slice(0, weights.length);
  const maxFontSize = weights.length > 32 ? 11 : 14;
  const margin = Math.max(estimateLabelWidth(tokens, maxFontSize) + 10, 38);
  const availableSize = Math.min(getElement(id).clientWidth, Math.max(maxHeight, 26 * weights.length)) - margin - 2;
  const cellSize = Math.max(Math.min(availableSize / weights.length, 84), 9);
  const size = margin + cellSize * weights.length + 2;
  const chart = createChart(id, size, size);
  const getCenter = (index) => margin + (index + 0.5) * cellSize;
  const getRowBox = (t) => ({ x: 1, y: margin + t * cellSize, width: size - 2, height: cellSize, rx: 6 });
  chart.addShape("rect", { ...getRowBox(state.position), class: "highlight" });
  const hasValueLabels = cellSize >= 34;
  const squares = createAttentionSquares(weights, cellSize, margin);
  chart.addShape("g", { class: hasValueLabels ? "" : "unlabeled" }, ...squares);
  weights.forEach((row, t) => {
    const [text, fontSize] = [getChartLabel(tokens[t]), Math.min(cellSize, maxFontSize)];
    const isRotated = estimateLabelWidth(data.is_text ? tokens : [tokens[t]], fontSize) > cellSize && text.length > 1;
    const rowLabel = chart.addText(margin - 6, getCenter(t), text, "token end");
    const columnLabel = chart.addText(getCenter(t), margin - (isRotated ? 4 : 12), text, isRotated ? "token start" : "token");
    for (const label of [rowLabel, columnLabel]) label.style.fontSize = `${fontSize}px`;
    if (isRotated) rotateLabel(columnLabel);
    if (hasValueLabels) {
      row.forEach((weight, s) => chart.addText(getCenter(s), getCenter(t), formatFixed(weight, 2), "small"));
    }
    const clickTarget = chart.addShape("rect", { ...getRowBox(t), class: "clickable" });
    clickTarget.addEventListener("click", () => selectPosition(t));
  });
  // The row labels stay visible as long as the selected column fits beside them.
  getElement(id).scrollLeft = getCenter(state.position + 1) - getElement(id).clientWidth;
}
