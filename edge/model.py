"""A model is a folder: ONNX graphs, and a manifest that says how to feed and trust them."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lipedge.edge.crop import CropSize
from lipedge.edge.errors import ModelError
from lipedge.edge.files import sha256

FORMAT = 1
MANIFEST_FILE = "manifest.json"
ENCODER_FILE = "encoder.onnx"
SEQUENCE_FILE = "sequence.onnx"
GRAMMAR_FILE = "grammar.txt"
SHIPPED_MODELS = Path(__file__).resolve().parent / "models"

_Side = Annotated[int, Field(ge=8, le=512)]


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1]
    recipe: Literal["sentence"]
    crop_width: _Side
    crop_height: _Side
    crop_zoom: Annotated[float, Field(ge=0.25, le=4)]
    tracked: bool  # whether it learnt from a tracked face, not from a fixed box
    rate: Annotated[float, Field(ge=1, le=240)]  # crops a second
    # The encoder takes grey levels, and gives each crop zero mean and unit spread itself.
    normalisation: Literal["per-crop"]
    words: Annotated[list[str], Field(min_length=1)]
    has_grammar: bool
    state_shape: tuple[int, int, int]
    delay: Annotated[int, Field(ge=0, le=100)]  # steps between a crop and the outputs about it
    threshold: Annotated[float, Field(gt=0, le=1)]  # the least confidence that gives text
    sha256: dict[str, str]  # of each graph, by file name
    credit: str  # for the training data

    @property
    def crop(self) -> CropSize:
        return CropSize(self.crop_width, self.crop_height, self.crop_zoom)


@dataclass(frozen=True, slots=True)
class Model:
    folder: Path
    manifest: Manifest


def load_model(name: str | os.PathLike[str]) -> Model:
    """Open a shipped model by its name, or any model by its folder, and check its files."""
    shipped = sorted(path.parent.name for path in SHIPPED_MODELS.glob(f"*/{MANIFEST_FILE}"))
    folder = SHIPPED_MODELS / name if name in shipped else Path(name)
    path = folder / MANIFEST_FILE
    if not path.is_file():
        raise ModelError(
            f"no model at {name}: it is not a folder that holds a {MANIFEST_FILE}, "
            f"nor the name of a shipped model ({', '.join(shipped)})"
        )
    manifest = _parse(_read(path), path)
    for graph in (ENCODER_FILE, SEQUENCE_FILE):
        if sha256(_read(folder / graph)) != manifest.sha256.get(graph):
            raise ModelError(
                f"{folder / graph} is damaged: it does not match its hash in the manifest. "
                "Copy the model again."
            )
    return Model(folder, manifest)


def _parse(data: bytes, path: Path) -> Manifest:
    try:
        fields = json.loads(data)
    except ValueError as error:
        raise ModelError(f"{path} is damaged: {error}") from error
    version = fields.get("format") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise ModelError(
            f"{path} is of format {version}, and this release reads up to {FORMAT}. "
            "Upgrade lipedge."
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the whole file"
        raise ModelError(f"{path} is damaged: {where}: {first['msg']}") from error


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error
