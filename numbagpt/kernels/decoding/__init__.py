"""Autoregressive decoding: of words with one in each vector lane, and of one text."""
