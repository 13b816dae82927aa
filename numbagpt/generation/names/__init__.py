"""The search for new names.

generator.py           takes candidates from a search, and applies the filters
constraints.py         compiles the options to DFAs
rejection_sampling.py  samples candidates, with `guidance.py` where few would be accepted
best_first.py          enumerates candidates in order of probability
filters.py             the checks that are not DFAs, with `common_words.py`
structure.py           adds the DFAs for paired brackets, and for one script per name
phrases.py             composes names of several words, with `phrase_list.py`, `word_kinds.py`
                       and `slot_model.py`
template.py            composes names from several models; `composition.py` serves both
budget.py              decides when to stop
"""
