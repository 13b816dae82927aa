"""Attention's matrix products, for the banded and the blocked layout of the score matrix."""
