"""The character tokenizer. Token ids are the characters in ascending order, followed by BOS."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Int32Array
from numbagpt.errors import InputError
from numbagpt.settings import MAX_CHARACTER_COUNT
from numbagpt.tokenizers.code_points import gather_clipped, get_code_points, get_unique_characters

UNKNOWN_TOKEN_ID = -1
WORD_SEPARATOR = "\n"  # it encodes as BOS; no word contains it


class CharTokenizer:
    def __init__(self, characters: str) -> None:
        if len(characters) > MAX_CHARACTER_COUNT:
            raise InputError(
                f"The list has {len(characters):,} distinct characters, and the limit is "
                f"{MAX_CHARACTER_COUNT:,}. Is it a word list?"
            )
        self.characters = characters
        self.bos_token_id = len(characters)
        self.vocab_size = self.bos_token_id + 1
        self._code_points = get_code_points(characters + "\0").astype(np.int32)  # by token id
        # By code point. The last entry stands for all higher ones.
        table_size = ord(max(characters + WORD_SEPARATOR)) + 2
        self._token_ids = np.full(table_size, UNKNOWN_TOKEN_ID, np.int32)
        self._token_ids[self._code_points[:-1]] = range(self.bos_token_id)
        self._token_ids[ord(WORD_SEPARATOR)] = self.bos_token_id

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> CharTokenizer:
        return cls(get_unique_characters("".join(texts)))

    def encode(self, text: str) -> Int32Array:
        """Return one token id for each character, or `UNKNOWN_TOKEN_ID` if it is not in the
        vocabulary. A kernel must never receive that id."""
        return gather_clipped(self._token_ids, get_code_points(text))

    def decode_rows(self, tokens: Int32Array) -> NDArray[np.str_]:
        """Return one string for each row of `tokens`. BOS may occur only as trailing padding."""
        row_count, length = tokens.shape
        if not length:
            return np.full(row_count, "")
        # NumPy stores a string as a row of code points, padded with zeros.
        return gather_clipped(self._code_points, tokens.ravel()).view(f"U{length}")
