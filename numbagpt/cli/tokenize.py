"""`numbagpt tokenize`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

import numbagpt
from numbagpt.cli.models import find_model_path
from numbagpt.cli.options import FILE, encoding_option
from numbagpt.cli.texts import read_texts

if TYPE_CHECKING:
    from numbagpt.tokenizers.bpe import BpeTokenizer

_DEFAULT_VOCAB_SIZE = 512
_quote = json.JSONEncoder(ensure_ascii=False).encode


@click.command()
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@click.option("--model", type=FILE, metavar="FILE", help="A model from `numbagpt train --text`.")
@click.option(
    "--input", type=FILE, multiple=True, metavar="FILE", help="Train a tokenizer on this text."
)
@click.option("--vocab-size", type=int, metavar="N", help="Of that tokenizer. Default: 512.")
@click.option("--file", type=FILE, metavar="FILE|-", help="A text to tokenize, or - for stdin.")
@click.option(
    "--merges",
    "shows_merges",
    is_flag=True,
    help="List the merges: those that TEXT uses, or else all.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@encoding_option
def tokenize(
    texts: tuple[str, ...],
    model: Path | None,
    input: tuple[Path, ...],
    vocab_size: int | None,
    file: Path | None,
    shows_merges: bool,
    as_json: bool,
    encoding: str | None,
) -> None:
    """Print the BPE tokens of each TEXT: the id and the text of one token per line.

    Without --model or --input, it uses model.safetensors if that exists, or else trains a
    tokenizer on Tiny Shakespeare.
    """
    from numbagpt.data.texts.reader import validate_text

    if not (texts or file or shows_merges):
        raise click.UsageError("Give a text to tokenize, or --file, or --merges.")
    if model and (input or vocab_size):
        raise click.UsageError("--model contradicts --input and --vocab-size.")
    all_texts = [validate_text(text, "TEXT") for text in texts]
    all_texts += read_texts([file], None if input else encoding) if file else []
    model = None if input or vocab_size is not None else find_model_path(model)
    tokenizer = _load_tokenizer(model) if model else _train_tokenizer(input, encoding, vocab_size)
    token_lists = [tokenizer.encode(text).tolist() for text in all_texts]
    if shows_merges:
        _print_merges(tokenizer, token_lists, as_json)
        return
    names = list(map(tokenizer.format_token, range(tokenizer.vocab_size)))
    lines = [f"{token}\t{_quote(name)}\n" for token, name in enumerate(names)]
    for index, (text, tokens) in enumerate(zip(all_texts, token_lists, strict=True)):
        if as_json:
            print(_quote({"ids": tokens, "tokens": [names[token] for token in tokens]}))
        else:
            sys.stdout.write("\n" * bool(index) + "".join(map(lines.__getitem__, tokens)))
            print(f"{len(text):,} characters, {len(tokens):,} tokens.", file=sys.stderr)


def _load_tokenizer(path: Path) -> BpeTokenizer:
    model = numbagpt.load(path)
    if not isinstance(model, numbagpt.TextModel):
        raise click.UsageError(
            f"{path} is a word model, whose tokens are its characters. Give a text model, or "
            "--input or --vocab-size to train a tokenizer."
        )
    return model.language_model.tokenizer


def _train_tokenizer(
    paths: tuple[Path, ...], encoding: str | None, vocab_size: int | None
) -> BpeTokenizer:
    from numbagpt.data.texts.splits import split_texts
    from numbagpt.recipes.tokenizer import train_tokenizer

    segments, _ = split_texts(read_texts(paths, encoding), 0)
    return train_tokenizer(segments, _DEFAULT_VOCAB_SIZE if vocab_size is None else vocab_size)


def _print_merges(tokenizer: BpeTokenizer, token_lists: list[list[int]], as_json: bool) -> None:
    from numbagpt.tokenizers.bpe import BYTE_COUNT

    tokens = (
        {token for each in token_lists for token in each}
        if token_lists
        else range(tokenizer.bos_token_id)
    )
    for token in tokenizer.find_merges(tokens):
        left, right = map(tokenizer.format_token, tokenizer.merges[token - BYTE_COUNT])
        text = tokenizer.format_token(token)
        if as_json:
            print(_quote({"id": token, "left": left, "right": right, "token": text}))
        else:
            print(f"{token}\t{_quote(left)} + {_quote(right)} → {_quote(text)}")
