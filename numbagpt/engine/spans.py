"""Token sequences as spans of one array. A word and a window of text are both a span."""

from typing import NamedTuple, Protocol

import numpy as np

from numbagpt.arrays import Int32Array, Int64Array
from numbagpt.kernels.structs.args import SpanTable


class TokenSpans(NamedTuple):
    """Sequence i has the targets `tokens[starts[i] : starts[i] + lengths[i]]`.

    Its inputs are BOS, and then all targets but the last. Every length must be at least 1, and
    every token in a span must be in the vocabulary: kernels check no bounds.

    With `has_start_token`, the first input is `tokens[starts[i] - 1]` instead of BOS. Only
    training supports that: scoring assumes that all sequences share their first input.
    """

    tokens: Int32Array
    starts: Int64Array
    lengths: Int64Array
    has_start_token: bool = False

    @classmethod
    def from_rows(cls, targets: Int32Array) -> TokenSpans:
        """Return one span for each row of `targets`, of shape (sequence_count, length)."""
        sequence_count, length = targets.shape
        starts = np.arange(sequence_count, dtype=np.int64) * length
        tokens = np.ascontiguousarray(targets, np.int32).ravel()
        return cls(tokens, starts, np.full(sequence_count, length, np.int64))

    @property
    def sequence_count(self) -> int:
        return len(self.starts)

    @property
    def mean_length(self) -> float:
        return float(self.lengths.mean())

    def count_tokens(self, max_length: int) -> int:
        """Return the number of targets, with each span truncated to `max_length`."""
        return int(np.minimum(self.lengths, max_length).sum())

    def select(self, indices: Int64Array | slice) -> TokenSpans:
        return self._replace(starts=self.starts[indices], lengths=self.lengths[indices])

    def truncate(self, max_length: int) -> TokenSpans:
        return self._replace(lengths=np.minimum(self.lengths, max_length))

    def get_spans(self, first: int, count: int) -> TokenSpans:
        """Implement `Dataset` by cycling through the spans in order."""
        return self.select(np.arange(first, first + count) % self.sequence_count)

    def to_struct(self, max_length: int) -> SpanTable:
        tokens, starts, lengths, has_start_token = self.truncate(max_length)
        return SpanTable(tokens, np.ascontiguousarray(starts), lengths, int(has_start_token))


class Dataset(Protocol):
    """An endless, deterministic stream of training sequences."""

    @property
    def mean_length(self) -> float:
        """In tokens. It only determines how many steps one kernel call takes."""

    def get_spans(self, first: int, count: int) -> TokenSpans:
        """Return the sequences with the indices `first` to `first + count - 1` in the stream."""
