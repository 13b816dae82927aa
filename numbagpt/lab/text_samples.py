"""A text model's continuations of the prompt, at the current step and at earlier ones."""

from numbagpt import TextModel
from numbagpt.lab.experiment import ExperimentResult

_SAMPLE_LENGTH = 300  # characters
_TEMPERATURE = 0.8
_EARLIER_STEP_DIVISORS = 20, 1000  # of the planned steps


def generate_text(model: TextModel, prompt: str, seed: int) -> str:
    """Return the continuation, without `prompt`."""
    pieces = model.stream(prompt, max_length=_SAMPLE_LENGTH, temperature=_TEMPERATURE, seed=seed)
    return "".join(pieces)


def select_earlier_steps(result: ExperimentResult) -> list[int]:
    """Return up to two steps of `result.snapshots`, in descending order."""
    steps = [step for step in result.snapshots if step < result.step]
    targets = [result.hyperparameters.steps / divisor for divisor in _EARLIER_STEP_DIVISORS]
    selected = {next((step for step in steps if step >= target), 0) for target in targets}
    return sorted(selected - {0}, reverse=True)
