"""`make base`: rebuild the pretrained model's file from the pinned packages, bit for bit."""

from collections.abc import Sequence

import click
import numpy as np

from numbagpt.arrays import Matrix
from numbagpt.generation.names.common_words import COMMON_WORDS_FILE
from numbagpt.pretrained.model import PRETRAINED_FILE, PROFILE_UNIT, count_hashed_ngrams
from numbagpt.storage.safetensors_io import serialize_tensors
from numbagpt.system.thread_pool import get_available_cores
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.vocabulary_resizing import resize_embeddings
from numbagpt.word_language_model import WordLanguageModel
from tools.pretrain.catalogue import write_catalogue
from tools.pretrain.corpus import build_corpus, load_common_words, write_corpus
from tools.pretrain.training import FIRST_STYLE_CODE_POINT, pretrain_model

_PSEUDOCOUNT = 500  # added to each profile, distributed as in the whole corpus


def compute_profiles(groups: Sequence[Sequence[str]]) -> Matrix:
    """Return the negative log-likelihoods of the hashed n-grams, in `PROFILE_UNIT`.

    The shape is (len(groups) + 1, BUCKET_COUNT). The last row is the neutral style's.
    """
    counts = np.array([count_hashed_ngrams(words) for words in groups])
    prior = (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
    smoothed = (counts + _PSEUDOCOUNT * prior) / (counts.sum(axis=1, keepdims=True) + _PSEUDOCOUNT)
    losses = -np.log(np.vstack([smoothed, prior])) / PROFILE_UNIT
    return np.asarray(np.minimum(np.rint(losses), 255).astype(np.uint8))


def serialize_pretrained(model: WordLanguageModel, groups: Sequence[Sequence[str]]) -> bytes:
    """Return the file's content. The style tokens move from the vocabulary to their own tensor."""
    characters = model.tokenizer.characters.partition(chr(FIRST_STYLE_CODE_POINT))[0]
    styles = model.network.weights.wte[len(characters) : model.tokenizer.bos_token_id]
    resized = resize_embeddings(model, CharTokenizer(characters), model.settings)
    tensors = resized.network.get_state_dict()
    tensors |= {"styles": styles, "profiles": compute_profiles(groups)}
    metadata = {"alphabet": characters, "settings": model.settings._asdict()}
    return serialize_tensors("base", tensors, metadata)


def serialize_common_words() -> bytes:
    """Return a credit line, followed by one word per line."""
    credit = (
        "# Selected from SCOWL, © 2000-2016 Kevin Atkinson, with VarCon, © 2016 Benjamin Titze, "
        "Ispell, © 1993 Geoff Kuenning, and WordNet 1.6, © 1997 Princeton University; their "
        "notices are in pretrained/credits.md."
    )
    return "\n".join([credit, *sorted(filter(str.isalpha, load_common_words())), ""]).encode()


def main() -> None:
    click.echo(f"Wrote {write_corpus()}.")
    COMMON_WORDS_FILE.write_bytes(serialize_common_words())
    groups = [[word.lower() for word in words] for words in build_corpus().values()]
    model = pretrain_model(groups, get_available_cores())
    PRETRAINED_FILE.write_bytes(serialize_pretrained(model, groups))
    write_catalogue(build_corpus())
    click.echo(f"Wrote {PRETRAINED_FILE}, and the styles and membership filter of its corpus.")


if __name__ == "__main__":
    main()
