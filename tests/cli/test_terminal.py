"""Interactive input and terminal output, on a pseudo-terminal."""

import os
import re

import pexpect
import pytest

from support import COMMAND, TIMEOUT_SECONDS, get_small_flags

LEFT, UP, BACKSPACE, CTRL_C = "\x1b[D", "\x1b[A", "\x7f", "\x03"


@pytest.fixture
def spawn_command():
    processes = []

    def spawn_process(*arguments, **env):
        inherited_env = {name: os.environ[name] for name in os.environ if "COLOR" not in name}
        env = inherited_env | {"TERM": "xterm", "LC_ALL": "C.UTF-8", "INPUTRC": os.devnull} | env
        program, *program_arguments = map(str, [*COMMAND, *arguments])
        processes.append(
            pexpect.spawn(program, program_arguments, TIMEOUT_SECONDS, env=env, encoding="utf-8")
        )
        return processes[-1]

    yield spawn_process
    for process in processes:
        process.close(force=True)


def strip_escape_sequences(text):
    assert "Traceback" not in text
    return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", text)


def wait_for_exit(process):
    process.expect(pexpect.EOF)
    process.close()
    return process.exitstatus, strip_escape_sequences(process.before)


def submit_line(process, keys):
    """Return the output up to the next prompt, without the log message about known names."""
    process.send(keys + "\r")
    process.expect_exact("\n")
    process.expect_exact("> ")
    return re.sub("The most probable continuation.*", "", strip_escape_sequences(process.before))


@pytest.fixture
def repl(spawn_command, names_model_file):
    process = spawn_command(
        "generate", "--interactive", "--model", names_model_file, "-n", 4, "--seed", 1
    )
    process.expect_exact("> ")
    return process


def test_repl_prints_names_and_next_token_probabilities(repl, names_model):
    names, bars = submit_line(repl, "Ma").split("Most probable next tokens:")
    assert names.split() == names_model.generate(4, prefix="ma", seed=1)
    probabilities = names_model.next_probabilities("ma")
    top_character = max(probabilities, key=probabilities.get)
    assert re.match(rf"\s*ma{top_character} +{probabilities[top_character]:.1%} █", bars)
    assert "Most probable next tokens:" in submit_line(repl, "")
    repl.sendeof()
    assert wait_for_exit(repl)[0] == 0


def test_repl_reports_an_invalid_prefix_and_continues(repl):
    assert "'7' is not in the model's vocabulary" in submit_line(repl, "m7")
    assert "'[bold]'" in submit_line(repl, "[bold]")
    assert "Most probable next tokens:" in submit_line(repl, "m")


def test_repl_supports_line_editing_and_history(repl):
    for keys in (f"mlx{BACKSPACE}{LEFT}a", UP):
        names = submit_line(repl, keys).split()[:4]
        assert [name[:3] for name in names] == ["mal"] * 4


def test_ctrl_c_discards_the_input_line(repl):
    repl.send("77")
    repl.expect_exact("77")
    # Python misses a SIGINT that arrives just before it blocks on input, so retry.
    for _ in range(5):
        repl.send(CTRL_C)
        if repl.expect_exact([pexpect.TIMEOUT, "> "], timeout=5):
            break
    assert "Most probable next tokens:" in submit_line(repl, "a")


def test_training_summary_has_a_loss_curve_and_samples(spawn_command, names_file):
    exit_code, output = wait_for_exit(
        spawn_command("train", names_file, *get_small_flags(steps=300))
    )
    assert exit_code == 0 and re.search(r"Training +\d\.\d\d █[▁-█]+ \d\.\d\d", output)
    assert re.search(r"Samples: \w+, \w+", output)


def test_training_shows_remaining_time_and_checkpoints_on_ctrl_c(
    spawn_command, names_file, tmp_path
):
    process = spawn_command("train", names_file, *get_small_flags(steps=10**8))
    process.expect(r"\d+%.*\d\d:\d\d.* +loss \d")
    process.sendintr()
    exit_code, output = wait_for_exit(process)
    assert exit_code == 130 and "--resume" in output
    assert (tmp_path / "model.safetensors.checkpoint").exists()


def test_scores_are_aligned_under_a_header(spawn_command, names_model_file):
    exit_code, output = wait_for_exit(
        spawn_command("score", "emma", "isabella", "--model", names_model_file)
    )
    header, *rows = output.splitlines()
    assert (exit_code, header.split()) == (0, ["word", "ln", "P", "loss", "known"])
    assert [row.index("yes") for row in rows] == [header.index("known")] * 2
