"""The table that gives each recipe its recogniser."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from lipedge.core.errors import ModelError
from lipedge.engines import EngineLoader
from lipedge.models.folder import (
    AutoAvsrManifest,
    LettersManifest,
    MaxoutManifest,
    Model,
    OnnxManifest,
    SentenceManifest,
)
from lipedge.profiles import Contents
from lipedge.recognisers.auto_avsr import decoder as avsr_decoder
from lipedge.recognisers.auto_avsr.commands import CommandRecogniser
from lipedge.recognisers.auto_avsr.recogniser import CaptionRecogniser
from lipedge.recognisers.auto_avsr.transcriber import Transcriber
from lipedge.recognisers.base import Recogniser
from lipedge.recognisers.imported.ctc import SPACE
from lipedge.recognisers.imported.recogniser import OnnxRecogniser
from lipedge.recognisers.letters.speller import Speller
from lipedge.recognisers.maxout.classifier import Classifier
from lipedge.recognisers.sentence import labels as sentence_labels
from lipedge.recognisers.sentence.recogniser import SentenceRecogniser, choose_grammar
from lipedge.recognisers.typed_commands import TypedCommands
from lipedge.recognisers.utterance.recogniser import UtteranceRecogniser

DecoderName = Literal["ctc", "beam"]


@dataclass(frozen=True, slots=True)
class _Options:
    grammar: Path | bool
    words: Path | None
    decoder: DecoderName | None
    commands: TypedCommands | None


def _sentence(model: Model, options: _Options, load: EngineLoader) -> Recogniser:
    return SentenceRecogniser(
        model, options.commands or choose_grammar(model, options.grammar), load
    )


def _maxout(model: Model, _: _Options, load: EngineLoader) -> Recogniser:
    assert isinstance(model.manifest, MaxoutManifest)
    return UtteranceRecogniser(Classifier(model, load), Model(model.folder, model.manifest), load)


def _letters(model: Model, options: _Options, load: EngineLoader) -> Recogniser:
    assert isinstance(model.manifest, LettersManifest)
    speller = Speller(model, options.words, load)
    return UtteranceRecogniser(speller, Model(model.folder, model.manifest), load)


def _auto_avsr(model: Model, options: _Options, load: EngineLoader) -> Recogniser:
    assert isinstance(model.manifest, AutoAvsrManifest)
    beam = options.decoder != "ctc" and not options.commands
    transcriber = Transcriber(Model(model.folder, model.manifest), load, beam)
    if options.commands:
        return CommandRecogniser(transcriber, options.commands, load)
    return CaptionRecogniser(transcriber, load)


def _onnx(model: Model, options: _Options, load: EngineLoader) -> Recogniser:
    assert isinstance(model.manifest, OnnxManifest)
    return OnnxRecogniser(Model(model.folder, model.manifest), load, options.commands)


_RECOGNISERS: dict[str, Callable[[Model, _Options, EngineLoader], Recogniser]] = {
    "sentence": _sentence,
    "maxout": _maxout,
    "letters": _letters,
    "auto-avsr": _auto_avsr,
    "onnx": _onnx,
}


def typed_commands(model: Model, contents: Contents, name: str) -> TypedCommands:
    """A command set, in the labels of a CTC model. `name` is the set's, for errors."""
    match model.manifest:
        case SentenceManifest(words=words):
            labels = [""] * sentence_labels.FIRST_WORD + [SPACE + word for word in words]
            return TypedCommands(contents, labels, sentence_labels.BLANK, name)
        case AutoAvsrManifest(words=tokens):
            return TypedCommands(contents, tokens, avsr_decoder.BLANK, name)
        case OnnxManifest(words=labels, blank=int(blank)):
            return TypedCommands(contents, labels, blank, name)
    raise ModelError(
        f"{model.folder} is no CTC model, so it cannot be limited to a command set. That takes a "
        "`sentence` or `auto-avsr` model, or an imported CTC graph."
    )


def open_recogniser(
    model: Model,
    grammar: Path | bool,
    words: Path | None,
    load: EngineLoader,
    decoder: DecoderName | None = None,
    commands: TypedCommands | None = None,
) -> Recogniser:
    if decoder is not None and decoder not in get_args(DecoderName):
        raise ValueError(f"the decoder is `ctc` or `beam`, not {decoder!r}")
    recipe = model.manifest.recipe
    for given, taker, rule in (
        (isinstance(grammar, Path), "sentence", "a `sentence` model takes a grammar"),
        (words is not None, "letters", "a `letters` model takes a word list"),
        (decoder is not None, "auto-avsr", "an `auto-avsr` model takes a decoder"),
    ):
        if given and recipe != taker:
            raise ModelError(f"{model.folder} has the recipe `{recipe}`, and only {rule}")
    if commands and decoder == "beam":
        raise ModelError("commands are read with the CTC head, so leave out the decoder")
    return _RECOGNISERS[recipe](model, _Options(grammar, words, decoder, commands), load)
