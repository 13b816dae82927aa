"""Constraints that follow from the list: paired brackets, and one script per name."""

from contextlib import suppress

from numbagpt.data.known_words import KnownWords
from numbagpt.generation.automata.brackets import build_bracket_dfa, find_bracket_pairs
from numbagpt.generation.automata.dfa import Dfa, TooManyStatesError, intersect_dfas
from numbagpt.generation.automata.scripts import build_script_dfa
from numbagpt.generation.names.constraints import DecodingProblem

_SCRIPT_REASON = "having letters of another script"
_MAX_COMBINED_STATE_COUNT = 1024  # a larger DFA would make the lookahead too large


def add_structure_constraints(
    problem: DecodingProblem, known_words: KnownWords | None
) -> DecodingProblem:
    """Return the problem with each of these constraints that the user's own leave satisfiable."""
    characters, word_format = problem.model.tokenizer.characters, problem.model.word_format
    if not word_format:
        return problem
    has_marks = not word_format.characters.isalpha()
    lines = known_words.lines if known_words and has_marks else None
    if pairs := find_bracket_pairs(word_format.characters, lines):
        dfa = build_bracket_dfa(pairs, characters, problem.max_length)
        problem = restrict_problem(problem, "unpaired brackets or quotation marks", dfa) or problem
    if shares := dict(word_format.script_shares):
        dfa = build_script_dfa(shares, characters)
        problem = restrict_problem(problem, _SCRIPT_REASON, dfa) or problem
    return problem


def split_by_script(problem: DecodingProblem) -> dict[str, tuple[float, DecodingProblem]]:
    """Return the share and the problem of each script that can satisfy the constraints."""
    model, problems = problem.model, {}
    shares = dict(model.word_format.script_shares if model.word_format else ())
    for script, share in shares.items():
        dfa = build_script_dfa(shares, model.tokenizer.characters, required=script)
        if share and (restricted := restrict_problem(problem, _SCRIPT_REASON, dfa)):
            problems[script] = share, restricted
    return problems


def restrict_problem(problem: DecodingProblem, reason: str, dfa: Dfa) -> DecodingProblem | None:
    """Return the problem with one more DFA over whole names, or None if that is unsatisfiable."""
    prefix_length, combined_dfa = len(problem.prefix), problem.combined_dfa
    dfa = product = dfa.advance(problem.prefix)
    with suppress(TooManyStatesError):
        product = intersect_dfas(combined_dfa, dfa, problem.max_length)
        if len(product.transitions) <= _MAX_COMBINED_STATE_COUNT:
            combined_dfa = product
    min_length, max_length = problem.min_length - prefix_length, problem.max_length - prefix_length
    if not product.is_satisfiable(max(min_length, 0), max_length):
        return None
    constraints = [*problem.constraints, (reason, dfa)]
    return problem._replace(constraints=constraints, combined_dfa=combined_dfa)
