"""What a language model needs of any tokenizer."""

from typing import Protocol

from numbagpt.arrays import Int32Array


class Tokenizer(Protocol):
    vocab_size: int
    bos_token_id: int  # always the last id

    def encode(self, text: str) -> Int32Array: ...
