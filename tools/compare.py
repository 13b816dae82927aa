"""Differential test of the engine against the Go reference, on random input: `make compare`."""

import random
import string
import unicodedata
from itertools import zip_longest

import click

import numbagpt
from tools.golden import BUILD_DIRECTORY, INT64_MAX, INT64_MIN, build_go_programs, run_go_reference

LIST_DIRECTORY = BUILD_DIRECTORY / "compare"
MAX_PRINTED_DIFFERENCES = 5


def _build_character_range(first: str, last: str) -> str:
    return "".join(map(chr, range(ord(first), ord(last) + 1)))


SCRIPTS = {
    "latin": string.ascii_lowercase,
    "german": string.ascii_letters + "äöüÄÖÜß",
    "punctuation": string.digits + "-'.,%\"\\ ",
    "greek": _build_character_range("α", "ω"),
    "cyrillic": _build_character_range("А", "я"),
    "thai": _build_character_range("ก", "ฮ"),
    "kanji": _build_character_range("一", "仿"),
    "emoji": _build_character_range("🐀", "🐿"),
}
# Upper bounds. One of each is sampled first, so that small lists are as likely as large ones.
MAX_WORD_COUNTS = (1, 10, 50, 300, 1000, 5000)
MAX_WORD_LENGTHS = (2, 6, 12, 17, 40)


def sample_alphabet(generator: random.Random) -> list[str]:
    scripts = generator.sample(list(SCRIPTS.values()), generator.randint(1, 3))
    characters = "".join(scripts)
    character_count = generator.choice(
        (generator.randint(2, 9), generator.randint(2, len(characters)))
    )
    alphabet = generator.sample(characters, character_count)
    # The report probes "ana" only if the vocabulary has both "a" and "n".
    return alphabet + list(generator.choice(("", "a", "an", "an")))


def sample_words(generator: random.Random) -> list[str]:
    """Return normalized words, as the Go program requires. Some are duplicates."""
    alphabet = sample_alphabet(generator)
    # Zipf's law gives a learnable distribution, with some rare characters.
    frequencies = [1 / rank for rank in range(1, len(alphabet) + 1)]
    word_count = generator.randint(1, generator.choice(MAX_WORD_COUNTS))
    max_length = generator.choice(MAX_WORD_LENGTHS)
    words: list[str] = []
    while len(words) < word_count:
        characters = generator.choices(alphabet, frequencies, k=generator.randint(1, max_length))
        if word := unicodedata.normalize("NFC", "".join(characters)).strip():
            words.append(word)
    return words + generator.choices(words, k=generator.randint(0, word_count // 3))


def find_differences(go_text: str, python_text: str) -> list[str]:
    """Return one description for each line that differs."""
    line_pairs = zip_longest(go_text.split("\n"), python_text.split("\n"))
    return [
        f"  line {line_number}\n    Go:     {go_line!r}\n    Python: {python_line!r}"
        for line_number, (go_line, python_line) in enumerate(line_pairs, start=1)
        if go_line != python_line
    ]


def compare_reports(seed: int, words: list[str]) -> bool:
    """Print and return whether both reports are equal. If not, the list's file is kept."""
    path = LIST_DIRECTORY / f"seed_{seed}.txt"
    path.write_bytes("".join(f"{word}\n" for word in words).encode())
    differences = find_differences(
        run_go_reference(seed, path), numbagpt.report(seed=seed, input=path)
    )
    outcome = f"{len(differences)} lines differ on {path}" if differences else "identical"
    click.echo(
        f"seed {seed:20}, {len(words):4} words, {len(set(''.join(words))):3} characters: {outcome}"
    )
    for difference in differences[:MAX_PRINTED_DIFFERENCES]:
        click.echo(difference)
    if not differences:
        path.unlink()
    return not differences


@click.command()
@click.option(
    "--pairs", type=click.IntRange(min=1), default=50, show_default=True, help="Number of cases."
)
@click.option("--seed", type=int, help="Seed for generating the cases. Default: random.")
def main(pairs: int, seed: int | None) -> None:
    """Compare the reports of Go and Python on random pairs of a seed and a list."""
    build_go_programs()
    LIST_DIRECTORY.mkdir(exist_ok=True)
    if seed is None:
        seed = random.getrandbits(32)
    click.echo(f"To reproduce these pairs: --pairs {pairs} --seed {seed}")
    generator = random.Random(seed)
    match_count = sum(
        compare_reports(generator.randint(INT64_MIN, INT64_MAX), sample_words(generator))
        for _ in range(pairs)
    )
    if match_count < pairs:
        raise click.ClickException(f"{pairs - match_count} of {pairs} reports differ.")
    click.echo(f"All {pairs} reports are identical.")


if __name__ == "__main__":
    main()
