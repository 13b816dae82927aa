"""A DFA that preselects the few names on which the exact profanity check must run."""

from functools import lru_cache

import numpy as np

from numbagpt.data.profanity import load_profanity_entries, normalize_for_matching
from numbagpt.generation.automata.dfa import Dfa
from numbagpt.generation.automata.substrings import build_exact_exclusion_dfa

_MAX_ENTRY_LENGTH = 6  # entries are truncated to keep the DFA small


@lru_cache(maxsize=8)
def build_profanity_prefilter(characters: str) -> Dfa:
    """Return a DFA that accepts nearly all harmless names, and no profane one."""
    entries = {
        normalize_for_matching(entry)[:_MAX_ENTRY_LENGTH] for entry in load_profanity_entries()
    }
    dfa = build_exact_exclusion_dfa(entries, [*map(normalize_for_matching, characters), " "])
    space = np.array([len(characters)], np.int32)  # the word boundary before and after a name
    accepting = dfa.accepting[dfa.transitions[:, dfa.classes[-1]]]
    return dfa.advance(space)._replace(classes=dfa.classes[:-1], accepting=accepting)
