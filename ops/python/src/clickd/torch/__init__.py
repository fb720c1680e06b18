"""clickd's five architectures as PyTorch modules, to and from a checkpoint."""

from clickd.torch._architectures import DIN, DLRM, DCNv2, DeepFM, WideDeep
from clickd.torch._deepctr import from_deepctr
from clickd.torch._inputs import Inputs
from clickd.torch._loading import from_checkpoint, from_config
from clickd.torch._model import Model

__all__ = [
    "DIN",
    "DLRM",
    "DCNv2",
    "DeepFM",
    "Inputs",
    "Model",
    "WideDeep",
    "from_checkpoint",
    "from_config",
    "from_deepctr",
]
