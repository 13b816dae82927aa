// A scatter plot of the token embeddings' 2D projection, without overlapping labels.

const GOLDEN_ANGLE = 2.4;
const LABEL_HEIGHT = 19;

/** Return the point nearest to `anchor` where a label of `width` is in bounds and overlaps none. */
function findLabelPosition(chart, anchor, width, placedLabels) {
  const isInBounds = ([x, y]) => Math.min(x, chart.width - x) > width / 2 && Math.min(y, chart.height - y) > 14;
  const hasOverlap = ([x, y], other) =>
    Math.abs(x - other.point[0]) < (width + other.width) / 2 && Math.abs(y - other.point[1]) < LABEL_HEIGHT;
  for (let index = 0, radius = 0; radius < chart.width; radius = 2 * Math.sqrt(++index)) {
    const angle = index * GOLDEN_ANGLE;
    const point = [anchor[0] + radius * Math.cos(angle), anchor[1] + radius * Math.sin(angle)];
    if (isInBounds(point) && !placedLabels.some((other) => hasOverlap(point, other))) return point;
  }
  return anchor;
}

/** Render the tokens at `points`. The axes cover `domainPoints`, which span all snapshots. */
function renderProjection(id, points, domainPoints, highlightedToken, linkedTokens = []) {
  const chart = createChart(id, 300);
  const getAxisRange = (axis) => findRange(domainPoints.map((point) => point[axis]));
  const scaleX = createLinearScale(getAxisRange(0), 28, chart.width - 28);
  const scaleY = createLinearScale(getAxisRange(1), chart.height - 22, 22);
  chart.addShape("rect", { width: chart.width, height: chart.height, rx: 8, class: "background" });
  const underlay = chart.addShape("g", {});
  const labels = data.projection.tokens.map((token) =>
    chart.addText(0, 0, getChartLabel(token), token === highlightedToken ? "token large" : "token large outlined"),
  );
  const widths = labels.map((label) => label.getComputedTextLength() + 6);
  const placedLabels = [];
  labels.forEach((label, i) => {
    const point = findLabelPosition(chart, [scaleX(points[i][0]), scaleY(points[i][1])], widths[i], placedLabels);
    placedLabels.push({ point, width: widths[i] });
    populateElement(label, { x: point[0], y: point[1] });
  });

  const getPoint = (token) => placedLabels[data.projection.tokens.indexOf(token)]?.point;
  const center = getPoint(highlightedToken);
  if (!center) return;
  for (const point of linkedTokens.map(getPoint).filter(Boolean)) {
    underlay.append(createSvgElement("polyline", { points: [center, point].join(" "), class: "link" }));
  }
  underlay.append(createSvgElement("circle", { cx: center[0], cy: center[1], r: 13, class: "highlight" }));
}
