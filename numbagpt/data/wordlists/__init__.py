"""Parsing, normalization and validation of word lists, from files and from Python objects."""
