"""The BPE tokenizer, against a naive implementation and Hugging Face's `tokenizers`."""

import re
from collections import Counter
from itertools import pairwise

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from numbagpt.storage.tokenizer_json import serialize_tokenizer
from numbagpt.tokenizers import bpe
from numbagpt.tokenizers.bpe import BpeTokenizer
from support import TEXT

TOKENIZER = BpeTokenizer.train([TEXT, "aaaaaaa   \n\n\n\t\t  ... " * 9], 400)
REFERENCE = tokenizers.Tokenizer.from_str(serialize_tokenizer(TOKENIZER).decode()).compile()
TEXTS = st.text() | st.lists(st.sampled_from([*TEXT[:400].split(), *"a \n\t.猫é\0\x7f"])).map(
    "".join
)


def merge_naively(tokens, pair, new_token):
    merged = []
    for token in tokens:
        if merged and (merged[-1], token) == pair:
            merged[-1] = new_token
        else:
            merged.append(token)
    return merged


@given(TEXTS)
def test_decoding_inverts_encoding(text):
    assert TOKENIZER.decode_bytes(TOKENIZER.encode(text)).decode() == text


@given(TEXTS)
def test_token_ids_equal_those_of_hugging_face(text):
    assert TOKENIZER.encode(text).tolist() == REFERENCE.encode(text).ids


def test_hugging_face_decodes_our_token_ids():
    assert REFERENCE.decode(TOKENIZER.encode(TEXT).tolist()) == TEXT


@given(st.text("ab .\n", max_size=200))
def test_each_merge_takes_a_most_frequent_pair(text):
    chunks = [list(chunk.encode()) for chunk in re.findall(bpe.CHUNK_PATTERN, text)]
    tokenizer = BpeTokenizer.train([text], 1000)
    for new_token, pair in enumerate([*tokenizer.merges, None], 256):
        counts = Counter(each for chunk in chunks for each in pairwise(chunk))
        highest_count = max(counts.values(), default=0)
        assert (counts[pair] == highest_count >= 2) if pair else highest_count < 2
        chunks = [merge_naively(chunk, pair, new_token) for chunk in chunks]
    assert tokenizer.encode(text).tolist() == [token for chunk in chunks for token in chunk]


@pytest.mark.parametrize("block_bytes", [1, 7, 100])
def test_block_size_does_not_affect_the_tokens(monkeypatch, block_bytes):
    text = TEXT[:2000] + "a   b \n\n c\t\n d  "
    expected = TOKENIZER.encode(text).tolist()
    monkeypatch.setattr(bpe, "_BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(bpe, "_MAX_CACHED_CHUNKS", 3)
    assert TOKENIZER.encode(text).tolist() == expected


def test_smallest_vocabulary_has_no_merges():
    tokenizer = BpeTokenizer.train([TEXT], 257)
    assert (tokenizer.merges, tokenizer.encode("né").tolist()) == ([], [110, 195, 169])


def test_token_length_is_limited():
    tokenizer = BpeTokenizer.train(["=" * 5000], 1000)
    assert max(map(len, tokenizer.token_bytes)) == bpe.MAX_TOKEN_BYTES


def test_incomplete_characters_have_distinct_names():
    names = list(map(TOKENIZER.format_token, range(TOKENIZER.vocab_size)))
    assert len(set(names)) == len(names) and (names[0xC3], names[-1]) == (r"\xc3", "<BOS>")
