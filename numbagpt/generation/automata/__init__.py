"""DFAs over token ids. They depend on a vocabulary, but on no model and no prompt."""
