"""Keeps TensorRT's plans and kernel timings, rewritten graphs and parity results between runs."""

import logging
import os
from pathlib import Path

import platformdirs

from lipedge.core.errors import EngineError
from lipedge.files.atomic import sha256, write_whole

log = logging.getLogger(__name__)

FOLDER_VARIABLE = "LIPEDGE_ENGINE_CACHE"

_HASH_LENGTH = 64


class EngineCache:
    """`setting` names all that an entry depends on, apart from its graph."""

    def __init__(self, setting: str) -> None:
        named = os.environ.get(FOLDER_VARIABLE)
        self.folder = Path(named) if named else platformdirs.user_cache_path("lipedge") / "engines"
        self._setting = sha256(setting.encode())[:16]

    def path(self, suffix: str, graph: Path | None = None) -> Path:
        """Of an entry for the contents of a graph, or of one that all graphs share."""
        contents = f"-{sha256(read_graph(graph))[:32]}" if graph else ""
        return self.folder / f"{self._setting}{contents}{suffix}"

    def read(self, path: Path) -> bytes | None:
        """TensorRT checks only a plan's header: other damage crashes it, or changes its answers."""
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        data = stored[_HASH_LENGTH:]
        if stored[:_HASH_LENGTH] != sha256(data).encode():
            log.warning("%s is damaged, and will be made again", path)
            return None
        return data

    def write(self, path: Path, data: bytes) -> None:
        write_whole(path, sha256(data).encode() + data)


def read_graph(graph: Path) -> bytes:
    try:
        return graph.read_bytes()
    except OSError as error:
        raise EngineError(f"cannot read {graph}: {error.strerror}") from error
