"""A local page that retrains a model when a hyperparameter changes. See `docs/lab.md`.

`static/lab.js` posts the form's settings to `app.py`. A `Session` trains in background threads,
through the public API, and `renderer.py` returns its results as HTML fragments.
"""
