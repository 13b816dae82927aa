"""The DFA for names that do not mix scripts."""

from collections.abc import Collection

from numbagpt.data.scripts import get_script
from numbagpt.generation.automata.dfa import Dfa, build_dfa


def build_script_dfa(scripts: Collection[str], characters: str, required: str = "") -> Dfa:
    """Return a DFA for text with letters of at most one of `scripts`, or only of `required`."""

    def get_next_state(current: str, script: str) -> str | None:
        return None if current and script and current != script else current or script

    symbols = (
        script if script and script in scripts else "" for script in map(get_script, characters)
    )
    return build_dfa(symbols, required, get_next_state, lambda _: True, max_length=2)
