"""`generate`: new and distinct names, prefixes, invalid options, and the command."""

import inspect
import json
from pathlib import Path

import pytest

import numbagpt
from numbagpt.engine.sampler import Sampler
from numbagpt.generation.names import budget
from support import NAMES, SMALL, write_list

CAPITALIZED_NAMES = [*map(str.capitalize, NAMES), *["Zoé", "Émile", "Mary Ann"] * 10]


@pytest.fixture(scope="module")
def capitalized_model():
    return numbagpt.train(CAPITALIZED_NAMES, **SMALL | {"steps": 400})


@pytest.fixture
def run_generate(cli, names_model_file):
    return lambda *arguments: cli("generate", "--model", names_model_file, *arguments)


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(budget, "_MAX_ATTEMPTS", 20_000)


def test_names_are_new_distinct_and_complete(names_model):
    names = names_model.generate(3000, seed=1)
    assert len(set(names)) == 3000 and not set(names) & {"", *NAMES}
    assert max(map(len, names)) <= max(map(len, NAMES))


def test_allow_known_and_allow_repeats_disable_their_filters(names_model):
    known = names_model.generate(3000, seed=1, allow_known=True)
    assert set(known) & set(NAMES) and len(set(known)) == 3000
    repeated = names_model.generate(3000, seed=1, allow_repeats=True)
    assert not set(repeated) & set(NAMES) and len(set(repeated)) < 3000


def test_validation_words_are_excluded_case_insensitively(names_model):
    top_names = names_model.generate(30, likeliest=True)
    model = numbagpt.train(NAMES, **SMALL | {"steps": 300}, validation=map(str.upper, top_names))
    assert set(model.generate(300, likeliest=True, allow_known=True)) & set(top_names)
    assert not set(model.generate(300, likeliest=True)) & set(top_names)


def test_known_option_excludes_additional_names(names_model, run_generate):
    names = names_model.generate(10, seed=1)
    path = write_list("known.txt", map(str.upper, names[:4]))
    assert run_generate("-n", 6, "--seed", 1, "--known", path).stdout.split() == names[4:]


@pytest.mark.parametrize(
    "options", [{}, {"suffix": "ly"}, {"contains": "zy"}, {"prefix": "ma"}, {"likeliest": True}]
)
def test_smaller_count_returns_a_prefix_of_the_larger_result(names_model, options):
    all_names = names_model.generate(1000, seed=5, **options)
    for count in (0, 1, 10, 333):
        assert names_model.generate(count, seed=5, **options) == all_names[:count]


def test_results_are_reproducible_only_with_a_seed(names_model):
    assert names_model.generate() != names_model.generate()
    assert names_model.generate(seed=1) == names_model.generate(seed=1)
    assert names_model.generate(seed=1) != names_model.generate(seed=2)


def decode_greedily(model, name):
    while True:
        probabilities = model.next_probabilities(name)
        if not (character := max(probabilities, key=probabilities.get)):
            return name
        name += character


def test_temperature_0_returns_one_name_per_prefix_even_if_known(cli):
    model = numbagpt.train(["anna", "anna", "anne", "bob"], **SMALL | {"steps": 200}, output="m")
    assert [decode_greedily(model, prefix) for prefix in "ab"] == ["anna", "bob"]
    result = cli("generate", "a", "b", "--model", "m", "--temperature", 0)
    assert (result.exit_code, result.stdout) == (0, "anna\nbob\n")


@pytest.mark.parametrize(
    "options", [{"temperature": 1e-9}, {"temperature": 5e-324}, {"top_k": 1}, {"top_p": 0}]
)
def test_extreme_sampling_options_equal_greedy_decoding(names_model, options):
    names = names_model.generate(70, prefix="m", allow_known=True, allow_repeats=True, **options)
    assert names == [decode_greedily(names_model, "m")] * 70


@pytest.mark.parametrize(
    ("prefix", "expected_prefix"),
    [
        ("Ma", "Ma"),
        ("ma", "Ma"),
        ("MA", "Ma"),
        ("Zoe\u0301", "Zoé"),
        ("Mary ", "Mary "),
    ],
)
def test_prefix_is_normalized_to_the_case_of_the_list(capitalized_model, prefix, expected_prefix):
    names = capitalized_model.generate(5, prefix=prefix, seed=1)
    assert all(name.startswith(expected_prefix) for name in names) and len(names) == 5


def test_uppercase_prefix_is_lowercased_for_a_lowercase_list(names_model):
    assert names_model.generate(prefix=" MA", seed=1) == names_model.generate(prefix="ma", seed=1)
    assert names_model.next_probabilities("A") == names_model.next_probabilities("a")


def test_names_have_no_leading_or_trailing_spaces(capitalized_model):
    names = capitalized_model.generate(2000, seed=1, temperature=3)
    assert any(" " in name for name in names) and all(name == name.strip() for name in names)


@pytest.mark.parametrize(
    ("arguments", "exit_code", "expected_message"),
    [
        ("ma ж", 1, "'ж'"),
        ("a" * 40, 1, f"limit is {max(map(len, NAMES))}"),
        ("--suffix é!", 1, "'!'"),
        ("--contains 7", 1, "'7'"),
        ("--min-length 5 --max-length 4", 2, "--max-length 4"),
        ("--min-length 99", 2, "the model's limit"),
        ("maria --max-length 3", 2, "--max-length 3"),
        ("--suffix ana --max-length 2", 2, "--max-length 2"),
        ("ma --exclude a", 2, "--exclude"),
        ("--contains ab --exclude b", 2, "--exclude"),
        ("--pattern (", 2, "--pattern"),
        ("-n -1", 2, "-n"),
        ("--temperature -1", 2, "--temperature"),
        ("--temperature nan", 2, "--temperature"),
        ("--top-k 0", 2, "--top-k"),
        ("--top-p 1.5", 2, "--top-p"),
        ("--threads 0", 2, "--threads"),
        ("--input list.txt", 2, "--input"),
        ("--interactive --json", 2, "--json"),
    ],
)
def test_invalid_arguments_fail_before_sampling(
    run_generate, monkeypatch, arguments, exit_code, expected_message
):
    monkeypatch.delattr(Sampler, "sample")
    result = run_generate(*arguments.split())
    assert (result.exit_code, result.stdout) == (exit_code, "")
    assert expected_message in result.stderr


@pytest.mark.parametrize("options", ["--min-length 5 --max-length 4", "--pattern (", "--threads 0"])
def test_model_independent_errors_occur_before_training(cli, names_file, options):
    result = cli("generate", "--input", names_file, *options.split())
    assert result.exit_code == 2 and "Training" not in result.stderr


def test_partial_result_is_printed_with_the_main_rejection_reason(run_generate):
    result = run_generate("--pattern", "an[aie]", "--seed", 1)
    assert (result.exit_code, set(result.stdout.split())) == (1, {"ana", "ani", "ane"} - set(NAMES))
    assert "of 20 names" in result.stderr and "Most rejections" in result.stderr


@pytest.mark.usefixtures("small_budget")
def test_too_few_names_error_contains_the_partial_result(names_model):
    with pytest.raises(numbagpt.TooFewNamesError, match="Found only 2 of 3") as raised:
        names_model.generate(3, pattern="l[ae]", seed=1)
    assert sorted(raised.value.names) == ["la", "le"]


@pytest.mark.usefixtures("small_budget")
def test_error_suggests_allow_known_if_all_candidates_are_known():
    model = numbagpt.train(["a"], **SMALL)
    with pytest.raises(numbagpt.TooFewNamesError, match="allow_known"):
        model.generate(seed=1)


@pytest.mark.usefixtures("small_budget")
def test_unsatisfiable_prefix_does_not_abort_later_prefixes(run_generate):
    result = run_generate("b", "a", "--pattern", "a.*", "-n", 3)
    assert (result.exit_code, len(result.stdout.split())) == (1, 3) and "for 'b'" in result.stderr


def test_count_applies_per_prefix_and_names_are_distinct_across_prefixes(run_generate):
    names = run_generate("m", "ma", "m", "-n", 200).stdout.splitlines()
    assert len(set(names)) == 600 and all(name.startswith("ma") for name in names[200:400])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"temperature": 1.2, "top_k": 9, "top_p": 0.9, "min_length": 4, "max_length": 6},
        {"suffix": "a", "contains": "l", "exclude": "e", "pattern": "[a-m].*", "threads": 1},
    ],
)
def test_command_output_equals_the_python_result(run_generate, names_model, options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    result = run_generate("--seed", 1, *flags)
    assert result.stdout == "".join(f"{n}\n" for n in names_model.generate(seed=1, **options))
    assert (result.exit_code, result.stderr, result.stdout.count("\n")) == (0, "", 20)


def test_json_lines_contain_name_score_and_known_flag(run_generate, names_model):
    lines = run_generate("--json", "--allow-known", "-n", 300, "--seed", 1).stdout.splitlines()
    names = names_model.generate(300, allow_known=True, seed=1)
    assert list(map(json.loads, lines)) == [
        {"name": name, "log_probability": score, "known": name in NAMES}
        for name, score in zip(names, names_model.score(names), strict=True)
    ]


def test_model_source_is_the_option_then_the_directory_then_the_default_list(cli, names_model):
    def run_greedy(*options):
        return cli("generate", "--temperature", 0, *options).stdout.split()

    write_list("input.txt", ["abab"] * 9)
    assert run_greedy() == ["abab"]
    names_model.save("model.safetensors")
    assert run_greedy() == names_model.generate(temperature=0)
    assert run_greedy("--input", write_list("other.txt", ["xoxo"] * 9)) == ["xoxo"]


def test_csv_input_yields_new_names_without_writing_files(cli):
    rows = [f"{name.capitalize()},{count}" for count, name in enumerate(NAMES)]
    path = write_list("names.csv", ["Name,Count", *rows], "utf-8-sig")
    result = cli("generate", "--input", path, "-n", 200, "--suffix", "a", "--seed", 1)
    names = set(result.stdout.splitlines())
    assert len(names) == 200 and not names & set(CAPITALIZED_NAMES)
    assert all(name.endswith("a") for name in names) and sum(map(str.istitle, names)) > 180
    assert list(Path().iterdir()) == [path]


def test_near_zero_temperature_returns_the_greedy_name(names_model):
    assert names_model.generate(temperature=1e-9) == names_model.generate(temperature=0)


@pytest.mark.parametrize("options", [{"top_k": 1}, {"top_p": 0}])
def test_keeping_one_token_acts_as_temperature_0(names_model, options):
    assert names_model.generate(**options) == names_model.generate(temperature=0)


def test_signature_shows_the_options(names_model):
    parameters = inspect.signature(names_model.generate).parameters
    assert list(parameters)[:4] == ["n", "prefix", "like", "suffix"]
    assert parameters["temperature"].default == 0.8 and "options" not in parameters


def test_decode_inverts_encode(names_model):
    assert names_model.encode("abba") == [0, 1, 1, 0]
    assert names_model.decode([names_model.vocab_size - 1, *[0, 1] * 50]) == "ab" * 50
    with pytest.raises(numbagpt.InputError, match="'7' is not in the model's vocabulary"):
        names_model.encode("a7")
    with pytest.raises(numbagpt.InputError, match="tokens must be ids"):
        names_model.decode([-1])


@pytest.mark.parametrize("prefix", ["ma", "mä"])
def test_next_probabilities_apply_the_temperature(names_model, prefix):
    squares = {c: p**2 for c, p in names_model.next_probabilities(prefix).items()}
    expected = {c: square / sum(squares.values()) for c, square in squares.items()}
    actual = names_model.next_probabilities(prefix, temperature=0.5)
    assert actual == pytest.approx(expected, abs=1e-5)
    assert names_model.next_probabilities(prefix, temperature=0)[max(squares, key=squares.get)] == 1
