"""Tokenizers: from strings to token ids and back."""
