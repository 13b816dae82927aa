"""Byte-level byte pair encoding (Sennrich et al., 2016), as in GPT-2.

The first 256 tokens are the bytes of UTF-8, so any text can be encoded. Training repeatedly merges
the most frequent pair of adjacent tokens into a new one. BOS is the last token.
"""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from numbagpt.arrays import Int32Array, Int64Array

type Pair = tuple[int, int]

BYTE_COUNT = 256
MAX_TOKEN_BYTES = 256
# No merge crosses these chunks: a word, a number or punctuation, each with the space before it, or
# whitespace. All non-ASCII characters count as letters, so no Unicode version can change a chunk.
CHUNK_PATTERN = (
    r" ?[^\x00-@\[-`{-\x7f]+| ?[0-9]+| ?[!-/:-@\[-`{-~]+"
    r"|[\x00- \x7f]+(?![^\x00- \x7f])|[\x00- \x7f]"
)
_CHUNK_REGEX = re.compile(CHUNK_PATTERN.encode())
_CHUNK_START_REGEX = re.compile(rb"[ \n][^\x00- \x7f]")
SEPARATOR_BYTE = 0xFF  # between chunks; UTF-8 has no such byte
_SEPARATOR = bytes([SEPARATOR_BYTE])
_BLOCK_BYTES = 2**20  # encoded at once, which bounds the memory
_MAX_CACHED_CHUNKS = 2**19


class BpeTokenizer:
    """Merge i turns its pair of token ids into the token `BYTE_COUNT + i`."""

    def __init__(self, merges: Sequence[Pair] = ()) -> None:
        self.merges = list(merges)
        self.token_bytes = [bytes([byte]) for byte in range(BYTE_COUNT)]  # by token id
        for left, right in self.merges:
            self.token_bytes.append(self.token_bytes[left] + self.token_bytes[right])
        self.bos_token_id = len(self.token_bytes)
        self.token_bytes.append(b"")
        self.vocab_size = len(self.token_bytes)

    @classmethod
    def train(cls, texts: Iterable[str], vocab_size: int) -> BpeTokenizer:
        """Return a tokenizer of `vocab_size` tokens, or fewer if no other pair occurs twice."""
        chunks = Counter(chunk for text in texts for chunk in _CHUNK_REGEX.findall(text.encode()))
        # Each distinct chunk appears once, weighted by its frequency.
        content = _SEPARATOR.join([b"", *chunks, b""])
        tokens = np.frombuffer(content, np.uint8).astype(np.int32)
        weights = np.repeat([0, *chunks.values()], [1, *(len(chunk) + 1 for chunk in chunks)])
        weights = weights.astype(np.int32)
        pair_counts = Counter(_count_pairs(tokens, weights, np.arange(len(tokens) - 1)))
        heap = sorted((-count, pair) for pair, count in pair_counts.items())
        merges, lengths = list[Pair](), [1] * BYTE_COUNT  # `lengths` is in bytes, by token id
        while heap and (new_token := len(lengths)) < vocab_size - 1:
            negative_count, pair = heapq.heappop(heap)
            length = lengths[pair[0]] + lengths[pair[1]]
            if pair_counts[pair] < 2 or length > MAX_TOKEN_BYTES:
                continue
            if pair_counts[pair] != -negative_count:  # the count fell after it was pushed
                heapq.heappush(heap, (-pair_counts[pair], pair))
                continue
            merges.append(pair)
            lengths.append(length)
            indices = _find_pair(tokens, pair)
            # Only the counts of the pairs around each occurrence change.
            pair_counts.subtract(_count_pairs(tokens, weights, np.add.outer(indices, [-1, 0, 1])))
            tokens[indices] = new_token
            tokens, weights = np.delete(tokens, indices + 1), np.delete(weights, indices + 1)
            indices -= np.arange(len(indices))
            new_counts = _count_pairs(tokens, weights, np.add.outer(indices, [-1, 0]))
            pair_counts.update(new_counts)
            for new_pair, count in new_counts.items():
                heapq.heappush(heap, (-count, new_pair))
        return cls(merges)

    def encode(self, text: str) -> Int32Array:
        return self.encode_all([text])[0]

    def encode_all(self, texts: Iterable[str]) -> tuple[Int32Array, Int64Array]:
        """Return the concatenated token ids of `texts`, and each text's token count."""
        cache: dict[bytes, bytes] = {}
        blocks, token_counts = [], []
        for text in texts:
            token_counts.append(0)
            for chunks in _split_into_chunks(text.encode()):
                if len(cache) > _MAX_CACHED_CHUNKS:
                    cache.clear()
                if new_chunks := list(set(chunks).difference(cache)):
                    cache.update(zip(new_chunks, self._apply_merges(new_chunks), strict=True))
                blocks.append(np.frombuffer(b"".join(map(cache.__getitem__, chunks)), "<u2"))
                token_counts[-1] += len(blocks[-1])
        return np.concatenate([*blocks, []], dtype=np.int32, casting="unsafe"), np.array(
            token_counts, np.int64
        )

    def _apply_merges(self, chunks: list[bytes]) -> list[bytes]:
        """Return each chunk's token ids as 16-bit integers.

        With token id i written as `chr(i)`, a merge is a string replacement.
        """
        text = _SEPARATOR.join(chunks).decode("latin-1")
        for new_token, (left, right) in enumerate(self.merges, BYTE_COUNT):
            text = text.replace(chr(left) + chr(right), chr(new_token))
        return [chunk.encode("utf-16-le") for chunk in text.split(_SEPARATOR.decode("latin-1"))]

    def decode_bytes(self, tokens: Iterable[int]) -> bytes:
        return b"".join(map(self.token_bytes.__getitem__, tokens))

    def find_merges(self, tokens: Iterable[int]) -> list[int]:
        """Return the merged tokens among `tokens` and their parts, in the order of the merges."""
        needed = set(tokens)
        for token in range(self.bos_token_id - 1, BYTE_COUNT - 1, -1):
            if token in needed:
                needed.update(self.merges[token - BYTE_COUNT])
        return sorted(token for token in needed if BYTE_COUNT <= token < self.bos_token_id)

    def format_token(self, token: int) -> str:
        r"""Return a token's text, with `\xNN` for each byte of an incomplete character."""
        return self.token_bytes[token].decode(errors="backslashreplace") or "<BOS>"


def _split_into_chunks(content: bytes) -> Iterator[list[bytes]]:
    """Yield the chunks of about `_BLOCK_BYTES` at a time."""
    start = 0
    while start < len(content):
        boundary = _CHUNK_START_REGEX.search(content, start + _BLOCK_BYTES)
        end = boundary.start() if boundary else len(content)
        yield _CHUNK_REGEX.findall(content, start, end)
        start = end


def _find_pair(tokens: Int32Array, pair: Pair) -> Int64Array:
    """Return the start indices of the occurrences, from left to right and without overlaps."""
    indices = np.flatnonzero((tokens[:-1] == pair[0]) & (tokens[1:] == pair[1]))
    run_starts = np.maximum.accumulate(np.where(np.diff(indices, prepend=-2) > 1, indices, 0))
    return np.asarray(indices[(indices - run_starts) % 2 == 0])  # in `aaa`, only the first `aa`


def _count_pairs(tokens: Int32Array, weights: Int32Array, indices: Int64Array) -> dict[Pair, int]:
    """Return the weighted count of each pair that starts at one of `indices`, within a chunk."""
    indices = indices.ravel()
    indices = indices[np.diff(indices, prepend=-1) > 0]  # they ascend, with duplicates
    indices = indices[(tokens[indices] != SEPARATOR_BYTE) & (tokens[indices + 1] != SEPARATOR_BYTE)]
    codes, inverse = np.unique(tokens[indices] << 16 | tokens[indices + 1], return_inverse=True)
    counts = np.bincount(inverse, weights[indices]).astype(int)
    return {
        divmod(code, 2**16): count
        for code, count in zip(codes.tolist(), counts.tolist(), strict=True)
    }
