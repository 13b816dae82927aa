// The BPE merges of a prompt, step by step.

const BYTE_COUNT = 256;

function resetMerges() {
  state.mergeCount = 0;
  getElement("mergeCount").max = getWord().merges.length;
}

/** Render `finalTokens` as they are after the first `state.mergeCount` merges. */
function renderMerges(finalTokens) {
  const [section, { merges }] = [getElement("tokens"), getWord()];
  const pendingPairs = new Map(merges.slice(state.mergeCount).map(({ token, pair }) => [token, pair]));
  const splitToken = (token) => pendingPairs.get(token)?.flatMap(splitToken) ?? [token];
  const tokens = finalTokens.flatMap(splitToken);
  const lastMerge = merges[state.mergeCount - 1];
  getElement("merge-tiles").replaceChildren(...tokens.map((token) => createTile(token, token === lastMerge?.token)));
  applyConditions(section, {
    hasMerges: merges.length > 0,
    hasNoMerges: merges.length === 0,
    hasLastMerge: state.mergeCount > 0,
    isUnmerged: merges.length > 0 && state.mergeCount === 0,
  });
  const { token, pair } = lastMerge ?? { token: 0, pair: [0, 0] };
  fillSlots(section, {
    vocabMergeCount: formatInteger(data.config.vocab_size - BYTE_COUNT - 1),
    mergeCount: state.mergeCount,
    totalMergeCount: merges.length,
    tokenCount: tokens.length,
    leftToken: getLabel(pair[0]),
    rightToken: getLabel(pair[1]),
    mergedToken: getLabel(token),
    mergeRank: formatInteger(token - BYTE_COUNT + 1),
  });
}
