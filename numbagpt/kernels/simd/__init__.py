"""Explicit SIMD, with results that are identical on every CPU."""
