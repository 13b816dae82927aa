"""Training, from options to a saved model. Start reading at `api.py`, and then at `loop.py`."""
