"""`train` and `train_text`: from a dataset and options to a model."""

import logging
from collections.abc import Iterable, Sequence
from numbers import Real

from numbagpt.data.text_io import FilePath
from numbagpt.data.wordlists.words import validate_words
from numbagpt.model import Model, TextModel
from numbagpt.settings import Component, Keep, OptimizerName, Precision, Preset, validate_option
from numbagpt.system.thread_pool import resolve_thread_count
from numbagpt.training.blend_loop import BlendLoop
from numbagpt.training.blends import concatenate_weighted_lists, normalize_mix_weights
from numbagpt.training.initializers import ScratchInitializer, select_initializer
from numbagpt.training.loop import ResumableLoop, TrainingLoop
from numbagpt.training.options import MixOption, StartOption, TrainingOptions, ValidationOption
from numbagpt.training.output import open_training_output
from numbagpt.training.progress import ProgressCallback, open_progress_callback
from numbagpt.training.text_plan import TextPlan, plan_text_training
from numbagpt.training.word_plan import WordPlan, plan_word_training


def train(
    words: Iterable[str],
    *more: Iterable[str],
    start: StartOption = None,
    mix: MixOption = None,
    preset: Preset = "standard",
    width: int | None = None,
    layers: int | None = None,
    heads: int | None = None,
    context: int | None = None,
    batch: int | None = None,
    steps: int | None = None,
    warmup_steps: int | None = None,
    learning_rate: float | None = None,
    dropout: float | None = None,
    weight_decay: float | None = None,
    optimizer: OptimizerName | None = None,
    without: Component | Iterable[Component] | None = None,
    precision: Precision | None = None,
    seed: int | None = 1,
    threads: int | None = None,
    validation: ValidationOption = None,
    keep: Keep | None = None,
    progress: ProgressCallback | bool | None = None,
    output: FilePath | None = None,
    resume: bool = False,
    force: bool = False,
) -> Model:
    """Train a model on words. The same words, settings and seed always give the same model.

    Args:
        more: Further lists, to blend their styles. `mix` gives each list a weight.
        start: The initial weights: "base" (the pretrained model), "scratch", or a model or its
            file. By default, the better of the first two for such a list.
        preset: The recipe, which adapts to the list. The options up to `precision` override it.
        context: The length of the longest word that the model can encode, plus one.
        without: Components to ablate: "positions", "attention" or "mlp", or several.
        seed: None samples a seed, which the model's settings then hold.
        threads: By default all cores. The result does not depend on it.
        validation: A validation set, or the fraction of the distinct words to hold out as one.
            0 turns validation off. By default a short list is cross-validated.
        keep: The weights with the "best" validation loss, or the "last".
        progress: True shows a bar. A function is called with a `Progress` many times a second.
        output: A model file to write. Until then, checkpoints are written beside it.
        resume: Continue from the checkpoint of `output`, if there is one.
        force: Replace `output` and its checkpoint.
    """
    options = TrainingOptions(
        start=start,
        mix=mix,
        preset=preset,
        context=context,
        width=width,
        layers=layers,
        heads=heads,
        batch=batch,
        steps=steps,
        warmup_steps=warmup_steps,
        learning_rate=learning_rate,
        dropout=dropout,
        weight_decay=weight_decay,
        optimizer=optimizer,
        without=without,
        precision=precision,
        seed=seed,
        threads=threads,
        validation=validation,
        keep=keep,
        progress=progress,
        output=output,
        resume=resume,
        force=force,
    )
    return train_on_lists([words, *more], options)[0]


def train_on_lists(
    lists: Iterable[Iterable[str]], options: TrainingOptions
) -> tuple[Model, WordPlan]:
    """Return the trained model, and the plan, from which a command reports on the dataset."""
    overrides, thread_count = options.resolve_overrides(), resolve_thread_count(options.threads)
    validation = options.validation
    if isinstance(validation, Real):
        validation = validate_option("validation", float(validation))
    output = open_training_output(options)
    if output and options.resume:
        inherited = output.read_inherited_settings()
        if options.start in (None, "base") or "start" not in inherited:
            overrides = inherited | overrides

    word_lists = list(map(validate_words, lists))
    mix_weights = normalize_mix_weights(options.mix, len(word_lists))
    initializer = select_initializer(options.start, word_lists, overrides)
    logging.getLogger("numbagpt").info(f"Starting from {initializer.description}.")
    with open_progress_callback(options.progress) as callback:
        # Networks trained from scratch cannot be averaged, so one network then learns all lists.
        loop: ResumableLoop[Model]
        if len(word_lists) > 1 and not isinstance(initializer, ScratchInitializer):
            loop = BlendLoop(
                word_lists, mix_weights, initializer, validation, overrides, thread_count
            )
            plan = loop.plan
        else:
            words = concatenate_weighted_lists(word_lists, mix_weights)
            plan = plan_word_training(words, initializer, validation, overrides)
            loop = TrainingLoop(plan, thread_count)
        return output.train(loop, callback) if output else loop.run(callback), plan


def train_text(
    text: str,
    *more: str,
    start: StartOption = None,
    preset: Preset = "standard",
    vocab_size: int | None = None,
    context: int | None = None,
    width: int | None = None,
    layers: int | None = None,
    heads: int | None = None,
    batch: int | None = None,
    steps: int | None = None,
    warmup_steps: int | None = None,
    learning_rate: float | None = None,
    dropout: float | None = None,
    weight_decay: float | None = None,
    optimizer: OptimizerName | None = None,
    without: Component | Iterable[Component] | None = None,
    precision: Precision | None = None,
    seed: int | None = 1,
    threads: int | None = None,
    validation: ValidationOption = None,
    keep: Keep | None = None,
    progress: ProgressCallback | bool | None = None,
    output: FilePath | None = None,
    resume: bool = False,
    force: bool = False,
) -> TextModel:
    """Train a model on running text. Its losses are in nats per character.

    The options that `train` also has mean the same.

    Args:
        more: Further texts of the same corpus. No training window spans two texts.
        start: A text model or its file, to fine-tune with its tokenizer.
        vocab_size: The number of tokens: 256 bytes, the BPE merges and BOS. 257 has no merges.
        context: The number of tokens that a position attends to, and of a training window.
        validation: One or more texts, or the fraction of the characters to hold out.
    """
    options = TrainingOptions(
        start=start,
        preset=preset,
        vocab_size=vocab_size,
        context=context,
        width=width,
        layers=layers,
        heads=heads,
        batch=batch,
        steps=steps,
        warmup_steps=warmup_steps,
        learning_rate=learning_rate,
        dropout=dropout,
        weight_decay=weight_decay,
        optimizer=optimizer,
        without=without,
        precision=precision,
        seed=seed,
        threads=threads,
        validation=validation,
        keep=keep,
        progress=progress,
        output=output,
        resume=resume,
        force=force,
    )
    return train_on_texts([text, *more], options)[0]


def train_on_texts(texts: Sequence[str], options: TrainingOptions) -> tuple[TextModel, TextPlan]:
    """Like `train_on_lists`."""
    thread_count, output = resolve_thread_count(options.threads), open_training_output(options)
    with open_progress_callback(options.progress) as callback:
        plan = plan_text_training(texts, options)
        loop = TrainingLoop(plan, thread_count)
        return output.train(loop, callback) if output else loop.run(callback), plan
