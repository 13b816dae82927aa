"""Running text as a stream of training windows."""

import numpy as np

from numbagpt.data.samplers import RandomSampler
from numbagpt.engine.rng import WINDOW_OFFSET_STREAM, Generator
from numbagpt.engine.spans import TokenSpans

_OFFSET_COUNT = 1024  # epochs cycle through this many random offsets


class TextDataset:
    """Each epoch tiles every segment with windows, at a new offset and in a new order.

    No window crosses a segment's boundary, so none spans two files or a validation block.
    """

    def __init__(self, segments: TokenSpans, context_length: int, seed: int) -> None:
        self._segments, self._context_length = segments, context_length
        window_counts = segments.lengths // context_length + 1
        self._window_ends = window_counts.cumsum()
        self._first_windows = self._window_ends - window_counts
        self._epoch_length = int(self._window_ends[-1])
        generator = Generator(seed, WINDOW_OFFSET_STREAM)
        self._offsets = (generator.sample_bits(_OFFSET_COUNT) % context_length).astype(np.int64)
        self._sampler = RandomSampler(generator.sample_permutation(self._epoch_length), seed)
        self.mean_length = min(segments.mean_length, context_length)

    def get_spans(self, first: int, count: int) -> TokenSpans:
        windows = self._sampler(first, count)
        epochs = np.arange(first, first + count) // self._epoch_length
        indices = np.searchsorted(self._window_ends, windows, "right")
        tokens, starts, segment_lengths, _ = self._segments.select(indices)
        lengths = np.minimum(segment_lengths, self._context_length)
        offsets = (windows - self._first_windows[indices]) * self._context_length
        offsets -= self._offsets[epochs % _OFFSET_COUNT]
        return TokenSpans(tokens, starts + offsets.clip(0, segment_lengths - lengths), lengths)
