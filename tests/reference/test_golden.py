"""The report and the random numbers against the Go reference's output, byte for byte."""

import hashlib
import shutil

import numpy as np
import pytest
from syrupy.data import SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension

import numbagpt
from numbagpt.engine.rng import Generator
from numbagpt.kernels.runtime import pcg
from numbagpt.reference.run import create_reference_run
from support import run_python
from tools import golden
from tools.compare import find_differences

SAMPLE_COUNT = 100_000
MAX_DIFFERENCE_COUNT = 10


class GoldenFile(SingleFileSnapshotExtension):
    """Map `snapshot(name=...)` to that file in the golden directory.

    It is compared as bytes, because text mode would accept other line endings.
    """

    file_extension = "txt"

    @classmethod
    def dirname(cls, *, test_location):
        return str(golden.GOLDEN_DIRECTORY)

    @classmethod
    def get_snapshot_name(cls, *, test_location, index):
        return index

    def discover_snapshots(self, **_):
        # Syrupy would report a skipped test's golden file as unused, and fail the run.
        return SnapshotCollections()

    def diff_lines(self, serialized_data, snapshot_data):
        differences = find_differences(snapshot_data.decode(), serialized_data.decode())
        yield f"{len(differences)} lines differ"
        yield from "\n".join(differences[:MAX_DIFFERENCE_COUNT]).splitlines()


@pytest.fixture
def go_output(snapshot):
    return snapshot.use_extension(GoldenFile)


@pytest.mark.filterwarnings("ignore:.*truncated")
@pytest.mark.parametrize("case", golden.CASES, ids=lambda case: case.name)
def test_report_matches_go(case, go_output, request):
    if case.path == golden.REFERENCE_LIST:
        request.getfixturevalue("reference_list")
    assert numbagpt.report(case.seed, case.path).encode() == go_output(name=case.name)


def test_truncation_warning_is_attributed_to_caller():
    with pytest.warns(numbagpt.NumbaGPTWarning, match="truncated") as warnings:
        numbagpt.report(input=golden.SMALL_LISTS / "long-words.txt")
    assert [warning.filename for warning in warnings] == [__file__]


def test_random_numbers_match_go(go_output):
    def make_sampler(kernel, argument, dtype):
        return lambda generator: np.array(
            [kernel(generator.state, argument) for _ in range(SAMPLE_COUNT)], dtype
        )

    # The keys are the labels that the Go program prints.
    samplers = {
        "u64": lambda generator: generator.sample_bits(SAMPLE_COUNT),
        "uniform": make_sampler(pcg.sample_uniform, 0, float),
        **{
            f"below-{bound}": make_sampler(pcg.sample_bounded_integer, np.uint64(bound), np.uint64)
            for bound in (1000, 1024, 2**64 // 3 + 1)
        },
        "normal": lambda generator: generator.sample_normals(SAMPLE_COUNT),
        "shuffle": lambda generator: generator.sample_permutation(SAMPLE_COUNT),
    }
    lines = [
        f"{seed} {label} {hashlib.sha256(sampler(Generator(seed))).hexdigest()}\n"
        for seed in (1, -5, golden.INT64_MAX)
        for label, sampler in samplers.items()
    ]
    assert "".join(lines).encode() == go_output(name=golden.DRAWS_GOLDEN.stem)


def test_seed_1_golden_file_is_published_report():
    digest = hashlib.sha256(golden.EXAMPLE_CASE.golden.read_bytes()).hexdigest()
    assert digest == "a40eeda4167409b3309e913d076eebee99513700151ef42345349a3042cd11f9"


def test_example_output_contains_full_seed_1_report():
    _, code_block = golden.EXAMPLE_OUTPUT.read_bytes().split(b"```text\n")
    assert code_block == golden.EXAMPLE_CASE.golden.read_bytes() + b"```\n"


def test_every_golden_file_is_used():
    expected_paths = {golden.DRAWS_GOLDEN, *(case.golden for case in golden.CASES)}
    assert set(golden.GOLDEN_DIRECTORY.iterdir()) == expected_paths


def test_reference_preset_matches_weights_of_reference_run():
    words = numbagpt.read_words(golden.SMALL_LISTS / "umlauts.txt")
    _, trainer = create_reference_run(words, seed=5)
    trainer.run_steps(1000)
    weights = numbagpt.train(words, preset="reference", seed=5).weights
    for name, matrix in trainer.network.get_state_dict().items():
        assert weights[name].tobytes() == matrix.tobytes(), name


def test_failure_message_shows_only_differing_lines():
    message = "\n".join(GoldenFile().diff_lines(b"same\nb\r\n", b"same\nb\n"))
    assert "line 2" in message and r"'b\r'" in message and "same" not in message


def test_make_golden_rejects_non_reference_list(monkeypatch, names_file):
    monkeypatch.setattr(golden, "REFERENCE_LIST", names_file)
    with pytest.raises(golden.click.ClickException, match="not the reference list"):
        golden.main([], standalone_mode=False)


@pytest.fixture
def run_pytest_in_copy(tmp_path):
    """Return a function that runs pytest in a checkout whose `input.txt` is a user's own list."""
    for directory in ("tests", "tools"):
        shutil.copytree(golden.ROOT / directory, tmp_path / directory)
    shutil.copy(golden.ROOT / "pyproject.toml", tmp_path)
    (tmp_path / "input.txt").write_text("my\nown\nwords\n")
    code = "import pytest; raise SystemExit(pytest.main())"
    selection = "tests/reference/test_golden.py", "-k", "reference-seed or published"
    return lambda *options: run_python(code, *selection, *options)


def test_missing_reference_list_skips_its_tests_with_reason(run_pytest_in_copy):
    result = run_pytest_in_copy()
    assert result.returncode == 0
    assert b"1 passed, 6 skipped" in result.stdout and b"make input.txt" in result.stdout
    assert run_pytest_in_copy("--forbid-skips").returncode == 1


def test_snapshot_update_is_rejected(run_pytest_in_copy):
    result = run_pytest_in_copy("--snapshot-update")
    assert result.returncode == pytest.ExitCode.USAGE_ERROR and "make golden" in result.stderr
