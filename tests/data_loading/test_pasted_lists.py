"""Lists as people paste them: from source code, YAML and chats, and text that is no list."""

import csv
import io
import json
import logging

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from in_memory_files import parse_words

from numbagpt.errors import InputError

NAMES = ["Alvara", "Borin", "Celix"]
FOUR_NAMES = [*NAMES, "Dorwen"]


@pytest.mark.parametrize(
    "text",
    [
        "['Alvara', 'Borin', 'Celix']",
        "['Alvara' 'Borin'\n 'Celix']",
        '["Alvara", "Borin", "Celix",]',
        '# "elves"\nELVES = [\n  "Alvara",  # "Eve"\n  "Borin",\n  "Celix",\n]\n',
        'ELVES: tuple[str, ...] = ("Alvara", "Borin", "Celix")',
        "export const elves = ['Alvara', `Borin`, \"Celix\"] as const;",
        'package main\n\nvar elves = []string{\n\t"Alvara", // first\n\t"Borin",\n\t"Celix",\n}',
        'elves := [...]string{"Alvara", "Borin", "Celix"}',
        'Sure!\n```js\nlet elves = ["Alvara", "Borin", "Celix"];\n```',
        "---\nnames:\n  - 'Alvara'\n  - \"Borin\"\n  - Celix",
        "title: Elves\nelves:\n  first:\n  - Alvara # queen\n  - Borin\n  - ~\n  - Celix",
        "names: [Alvara, Borin, Celix]",
        "- 'Alvara'\n- 'Borin'\n- 'Celix'",
        "- name: Alvara\n  n: 3\n- name: Borin\n  n: 2\n- name: Celix\n  n: 1",
        "- [Alvara, 3]\n- [Borin, 2]\n- [Celix, 1]",
        "---\ntags: x\n---\n- Alvara\n- Borin\n- Celix",
        "My elves\n1. Alvara\n2. Borin\n3. Celix",
        "Here are three names for your elves, as requested.\n- Alvara\n- Borin\n- Celix\nEnjoy!",
        "**Queens**\n- **Alvara**\n\nKings\n- *Borin* - the wise\n- [Celix](https://example.org)",
        "1. **Alvara:** a queen\n2. `Borin`\n3. Celix",
        "- [ ] Alvara\n- [x] Borin\nCelix",
        "Alvara、Borin、Celix",
        "Alvara，Borin，Celix",
    ],
)
def test_pasted_list_yields_the_words(text):
    assert parse_words(text, "a.txt") == NAMES


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text("aé'\"\\#,[]/", min_size=1, max_size=5), min_size=1, max_size=4))
def test_python_and_yaml_output_round_trips(words):
    assert parse_words(f"NAMES = {words!r}", "a.py") == words
    assert parse_words(yaml.safe_dump({"names": words}), "a.yaml") == words


def test_yaml_equals_the_same_data_in_json():
    text = "- {name: No, n: 1.125}\n- {name: On, n: 4.5}\n- {name: Null, n: 4.5}"
    rows = [{"name": name, "n": n} for name, n in [("No", 1.125), ("On", 4.5), ("Null", 4.5)]]
    expected = parse_words(json.dumps(rows), "a.json", weight="n").weights
    assert parse_words(text, "a.yml", weight="n").weights == expected
    assert expected == {"No": 0.5, "On": 1, "Null": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("elves:\n- Al\norcs:\n- Bo", "several arrays.*'elves', 'orcs'"),
        ("names:\n  - Al\n - Bo", "line 3: this is not YAML"),
        ("a: &names [Al]\nb: *names", "line 2: this is not YAML"),
        pytest.param("[" * 100_000, "nested too deeply|maximum nesting depth", id="deep"),
    ],
)
def test_ambiguous_or_invalid_yaml_raises(text, message):
    with pytest.raises(InputError, match=message):
        parse_words(text, "a.yaml")


def test_skipped_title_is_logged_and_counts_as_the_header(caplog):
    caplog.set_level(logging.INFO, "numbagpt")
    text = "My elves\n1. Alvara\n2. Borin\n3. Celix"
    assert parse_words(text, "a.txt") == parse_words(text, "a.txt", header=True) == NAMES
    assert "skipping 1 line without a list marker, starting with 'My elves'" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "<names>\n<li>Alvara</li>\n<li>Borin</li>\n</names>",
        '<?xml version="1.0"?>\n<names>\nAlvara\nBorin\nCelix\nDorwen\n</names>',
        "<ul><li>Alvara</li><li>Borin</li></ul>",
        "elves = {\nfirst_names = {\nAlvara Borin Celix\n}\n}",
        "elves = {\n" + "Alvara\n" * 10_000 + "}",
        "[T_WORD:OAK:alvara]\n[T_WORD:ELM:borin]",
        "[elves]\nqueen=Alvara\nking=Borin",
        "ELVES = [\n('Alvara', 1),\n('Borin', 2),\n('Celix', 3),\n]",
        "add('Alvara');\nadd('Borin');",
        "**Alvara**\n**Borin**",
        "'Alvara',\n'Borin',\n'Celix'",
    ],
    ids=lambda text: text[:20],
)
def test_other_markup_or_code_requires_the_lines_option(text):
    with pytest.raises(InputError, match=r"a\.txt looks like markup or code.*lines=True"):
        parse_words(text, "a.txt")
    assert parse_words(text, "a.txt", lines=True) == text.split("\n")


@pytest.mark.parametrize(
    "text",
    [
        "The elf went to the river.\nShe found a boat there.\nWho had left it?",
        "The elf went down to the\nriver, where she found a\nboat. Nobody had seen it\ncome.",
        "ELF:\nWho left this boat here?\n\nORC:\nI did, and I want it back.\nGive it to me,",
        "The elf went to the river, found a boat, and left. Nobody saw her, or the boat, again.",
        "Эльф пошёл к реке.\nТам он нашёл лодку.",
        "妖精は川へ行きました。\nそこで、小さな舟を見つけました。",
    ],
)
def test_prose_is_rejected_only_for_training(text):
    with pytest.raises(InputError, match=r"looks like prose.*text.*lines=True") as error:
        parse_words(text, "a.txt")
    assert "--text" in error.value.for_command
    expected = list(filter(None, text.split("\n")))
    assert parse_words(text, "a.txt", lines=True) == expected
    assert parse_words(text, "a.txt", max_length=None) == expected


@pytest.mark.parametrize(
    "text",
    [
        "The Inn of the Last Goat\nThe Cat and the Fiddle\nthe old man of the sea",
        "12 rue de la Paix, Paris\n3 north main ave.\nAvda. de la Luz\nOld Kent Road",
        "Who Goes There?\nOh, Mr. Porter!\nThe Taming of the Shrew",
        "1. FC Elbenau\nAlvara United\nBorin City\nCelix Town",
        "[Elf]Alvara\nBorin<3\n{Celix}\nDorwen",
    ],
)
def test_multi_word_names_are_preserved(text):
    assert parse_words(text, "a.txt") == text.split("\n")


def test_table_with_a_column_of_sentences_is_not_prose():
    text = "Alvara,1,She is the queen of all elves.\nBorin,2,She is the queen of all elves.\n"
    assert parse_words(text + text.replace("in,", "a,"), "a.txt") == [*NAMES[:2], "Alvara", "Bora"]


@pytest.mark.parametrize("space", [" ", "\u3000"])
def test_single_line_of_words_requires_the_cells_option(space):
    with pytest.raises(InputError, match=r"only one line.*cells=True.*lines=True"):
        parse_words(space.join(FOUR_NAMES), "a.txt")
    assert parse_words(space.join(FOUR_NAMES) + "\n", "a.txt", cells=True) == FOUR_NAMES


def test_rank_below_a_header_is_a_column():
    assert parse_words("Rank\tName\n1.\tAlvara\n2.\tBorin\n3.\tCelix", "a.txt", column=2) == NAMES


def test_row_with_a_withheld_count_is_not_a_header():
    assert (
        parse_words("Alvara,..\nBorin,x\nCelix,4\nDorwen,9", header=False, weight=2) == FOUR_NAMES
    )
    with pytest.raises(InputError, match="whether 'Alvara' is a header"):
        parse_words("Alvara,..\nBorin,x\nCelix,4\nDorwen,9", weight=2)


def test_side_by_side_blocks_are_all_read():
    text = "Sex,Name,Births,Name,Births\nf,Alvara,90,Celix,40\nm,Borin,70,Dorwen,10"
    assert parse_words(text, column="Name") == FOUR_NAMES
    weights = parse_words(text, column="Name", where="sex=m", weight="Births").weights
    assert weights == {"Borin": 2**0.5, "Dorwen": 1}


@pytest.mark.parametrize("header", [None, True])
def test_cells_option_skips_the_title_header_and_ranks(header):
    text = "Favourites,,\n,,\nRank,1950,1960\n1,Alvara,Borin\n2,Celix,Dorwen"
    assert parse_words(text, cells=True, header=header) == FOUR_NAMES


@pytest.mark.parametrize("line", ["note", "a;b", "a\tb", "a, b"])
@pytest.mark.parametrize("options", [{}, {"column": "name"}])
def test_huge_quoted_cell_adds_no_rows(line, options):
    text, note = io.StringIO(), f"{line * 10}\n" * 5000
    csv.writer(text).writerows([("name", "n", "note"), *((name, 1, note) for name in NAMES)])
    assert parse_words(text.getvalue(), **options) == NAMES
