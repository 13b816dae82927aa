const MILLISECONDS_PER_SNAPSHOT = 450;
let playbackTimer = null;

function setPlaying(isPlaying) {
  clearInterval(playbackTimer);
  playbackTimer = isPlaying ? setInterval(showNextSnapshot, MILLISECONDS_PER_SNAPSHOT) : null;
  getElement("play").classList.toggle("playing", isPlaying);
}

function showNextSnapshot() {
  updateState("snapshot", (state.snapshot + 1) % data.snapshots.length);
  if (state.snapshot === data.snapshots.length - 1) setPlaying(false);
}

getElement("play").addEventListener("click", () => {
  setPlaying(playbackTimer === null);
  if (playbackTimer !== null) showNextSnapshot();
});
getElement("snapshot").addEventListener("input", () => setPlaying(false));

stageRenderers.replay = () => {
  const { step, points, samples } = data.snapshots[state.snapshot];
  const { candidates, traces } = getWord().replay;
  const [section, trace, t] = [getElement("replay"), traces[state.snapshot], state.position];
  const domainPoints = data.snapshots.flatMap((snapshot) => snapshot.points);
  renderProjection("replay-projection", points, domainPoints, getWord().tokens[t]);
  fillVectors({ "replay-wte": trace.wte[t] }, computeAxisLimit(traces.map(({ wte }) => wte[t])));
  renderAttentionMatrix("replay-attention", trace.attention[state.layer][state.head], 300);
  renderBarChart("replay-probabilities", candidates[t], trace.probabilities[t], {
    highlightedIndex: candidates[t].indexOf(getTargetToken()),
    format: formatPercent,
    suggestedMax: findMax(traces.flatMap(({ probabilities }) => probabilities[t])),
  });
  fillSamples("replay-samples", samples);
  applyConditions(section, { hasStep: step !== null, isFinal: step === null });
  fillSlots(section, {
    step: formatInteger(step ?? data.history.best_step),
    firstStep: formatInteger(data.snapshots[0].step),
    bestStep: data.history.best_step?.toLocaleString(language),
    probability: formatProbability(trace.token_losses[t]),
    firstLoss: formatFixed(traces[0].loss),
    firstPerplexity: formatPerplexity(traces[0].loss),
    loss: formatFixed(trace.loss),
    perplexity: formatPerplexity(trace.loss),
  });
};
