"""Tabular input. Each `*_parser.py` builds a `Table`, and `extraction.py` extracts its words."""
