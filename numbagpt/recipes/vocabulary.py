"""The characters beyond a short list's own: those that its model encodes, and that it generates.

The thresholds were fitted to `tools/pretrain`'s tuning lists.
"""

from collections import Counter
from collections.abc import Mapping

from numbagpt.data.scripts import get_script
from numbagpt.data.word_format import WordFormat
from numbagpt.data.wordlists.wordlist import ValidatedWordList
from numbagpt.tokenizers.char import CharTokenizer

# A list in one of these scripts gets all its basic letters, so that any prefix can be continued.
_BASIC_ALPHABETS = (
    "abcdefghijklmnopqrstuvwxyz",
    "абвгдежзийклмнопрстуфхцчшщъыьэюя",
    "αβγδεζηθικλμνξοπρστυφχψω",
)
MIN_LETTERS_PER_SCRIPT = 6
_SEPARATORS = " -'"
_MIN_FREQUENCY, _MIN_FREQUENCY_FOR_CAPITAL = 3e-5, 3e-4
_MAX_EXPECTED_COUNT = 3  # chance explains the absence of such a letter in 5% of the lists
_MIN_LETTERS_TO_CLOSE, _MIN_CAPITALS_TO_CLOSE = 20, 4  # fewer cannot show that there are no others
_MAX_WORDS_TO_EXTRAPOLATE = 500  # distinct


def get_basic_letters(characters: str, min_count: int | None = None) -> str:
    """Return the basic letters of the scripts of `characters`: in lower case, unless none is.

    A script needs `min_count` letters in `characters`; by default six, or more than half of them.
    """
    lower = set(characters.lower())
    min_count = min_count or min(MIN_LETTERS_PER_SCRIPT, len(lower) // 2 + 1)
    letters = "".join(each for each in _BASIC_ALPHABETS if len(lower & set(each)) >= min_count)
    return letters.upper() if characters.isupper() else letters


def add_capitals(characters: str) -> str:
    return characters + "".join(c.upper() for c in characters if len(c.upper()) == 1)


def build_finetuning_tokenizer(characters: str, frequencies: Mapping[str, float]) -> CharTokenizer:
    """Return a tokenizer for `characters`, and for those that similar styles have.

    `frequencies` are those of the lower-case characters in these styles.
    """
    scripts = set(map(get_script, characters))

    def select_characters(min_frequency: float) -> str:
        frequent = (c for c in frequencies if frequencies[c] >= min_frequency)
        selected = "".join(c for c in frequent if get_script(c) in scripts)
        return get_basic_letters(characters).lower() + selected

    added = select_characters(_MIN_FREQUENCY) + _SEPARATORS
    if characters.isupper():
        added = added.upper()
    elif any(map(str.isupper, characters)):
        lower = "".join(filter(str.islower, characters))
        added += add_capitals(lower + select_characters(_MIN_FREQUENCY_FOR_CAPITAL))
    return CharTokenizer.from_texts([characters, added])


def extrapolate_word_format(
    words: ValidatedWordList, tokenizer: CharTokenizer, frequencies: Mapping[str, float]
) -> WordFormat:
    """Return the list's format, with the basic letters and initials that it may lack by chance."""
    word_format = WordFormat.from_words(words)
    if not words.has_fewer_distinct_than(_MAX_WORDS_TO_EXTRAPOLATE):
        return word_format
    letters, text = words.characters, "".join(words.distinct)
    if _may_lack_letters(text, _MIN_LETTERS_TO_CLOSE):
        letters += "".join(
            c
            for c in get_basic_letters(letters)
            if frequencies.get(c.lower(), 0) * len(text) < _MAX_EXPECTED_COUNT
            or c.swapcase() in words.characters
        )
    capitals = "".join(filter(str.isupper, text))
    if capitals and _may_lack_letters(capitals, _MIN_CAPITALS_TO_CLOSE):
        letters = add_capitals(letters)
    return word_format._replace(characters="".join(c for c in tokenizer.characters if c in letters))


def _may_lack_letters(text: str, min_length: int) -> bool:
    """Return whether the text is short, or has a letter just once: Good-Turing's evidence."""
    return len(text) < min_length or 1 in Counter(filter(str.isalpha, text.lower())).values()
