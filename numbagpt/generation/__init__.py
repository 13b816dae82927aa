"""Generation. Start reading at `names/generator.py`.

config.py       the options
prompt.py       a prefix, resolved once into letter case, vocabulary and token ids
letter_case.py  how typed text is matched to a model's vocabulary
names/          the search for new names
automata/       constraints as DFAs over token ids
"""
