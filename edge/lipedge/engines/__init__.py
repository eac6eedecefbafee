"""What runs the ONNX graphs: TensorRT, or ONNX Runtime on the CPU or on an execution provider."""

from lipedge.engines.choice import ChosenEngine, engine_loader, engine_name
from lipedge.engines.engine import Engine, EngineLoader

__all__ = ["ChosenEngine", "Engine", "EngineLoader", "engine_loader", "engine_name"]
