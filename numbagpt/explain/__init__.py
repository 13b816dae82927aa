"""An HTML page that shows a model's forward pass on a word or a prompt. See `docs/explain.md`.

Python collects the values that the kernels compute, and the page's script renders them.
"""

from numbagpt.explain.builder import explain_model, explain_reference
from numbagpt.explain.page import Page
from numbagpt.explain.text_builder import explain_text_model

__all__ = ["Page", "explain_model", "explain_reference", "explain_text_model"]
