"""A BPE tokenizer in the `tokenizer.json` format of Hugging Face's `tokenizers`."""

import json

from numbagpt.tokenizers.bpe import BYTE_COUNT, CHUNK_PATTERN, BpeTokenizer

# The format writes bytes as GPT-2 does: printable ones as themselves, the others from U+0100 on.
_UNPRINTABLE_BYTES = [*range(33), *range(127, 161), 173]
_SYMBOL_BY_BYTE = {byte: BYTE_COUNT + index for index, byte in enumerate(_UNPRINTABLE_BYTES)}


def serialize_tokenizer(tokenizer: BpeTokenizer) -> bytes:
    """Return the file's content. BOS is not a special token, so no text can encode to it."""
    symbols = [each.decode("latin-1").translate(_SYMBOL_BY_BYTE) for each in tokenizer.token_bytes]
    symbols[tokenizer.bos_token_id] = "<BOS>"
    byte_level = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": False,
        "use_regex": False,
    }
    split = {
        "type": "Split",
        "pattern": {"Regex": CHUNK_PATTERN},
        "behavior": "Isolated",
        "invert": False,
    }
    document = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, byte_level]},
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "vocab": {symbol: token for token, symbol in enumerate(symbols)},
            "merges": [[symbols[left], symbols[right]] for left, right in tokenizer.merges],
        },
    }
    return json.dumps(document, ensure_ascii=False).encode()
