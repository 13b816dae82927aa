"""Which names the profanity filter rejects, and what a list's own words permit."""

import pytest

import numbagpt
from numbagpt.data.known_words import KnownWords
from numbagpt.data.profanity import is_profane
from support import SMALL

KNOWN_WORDS = KnownWords("Yamashita\nIshita\nDraper\nHancock\nDick\nAnalía")


@pytest.mark.parametrize("name", ["Morishita", "Draperon", "Wincock", "Dick", "Dick Lee", "Analie"])
def test_a_known_word_permits_an_entry_in_the_same_context(name):
    assert is_profane(name, None) and not is_profane(name, KNOWN_WORDS)


@pytest.mark.parametrize(
    "name",
    ["Shitone", "Shiter", "Shita", "Dishit", "Morishiter", "Rapee", "Raper", "Peacock", "Dickon"],
)
def test_a_known_word_does_not_permit_an_entry_in_another_context(name):
    assert is_profane(name, KNOWN_WORDS)


@pytest.mark.parametrize(
    "name", ["Fück", "Fu\N{COMBINING TILDE}ck", "SHİT", "Cøck", "Ｆuck", "Möse", 'Jo "Ass" Lee']
)
def test_accents_and_quotation_marks_hide_nothing(name):
    assert is_profane(name, None)


def test_an_accented_entry_needs_its_accents():
    assert not is_profane("Moses", None)


def test_a_prefix_may_end_inside_a_permitted_context():
    model = numbagpt.train(["yamashita", "morita", "shimada"], **SMALL)
    assert model.generate(1, prefix="morishit", min_length=9, max_length=9) == ["morishita"]
    with pytest.raises(numbagpt.SettingsError, match="The prefix 'shit' contains 'shit'"):
        model.generate(prefix="shit")
