"""A GPU if there is one, and the fastest type that the device has."""

import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
HAS_BFLOAT16 = DEVICE.type == "cuda" or torch.ops.mkldnn._is_mkldnn_bf16_supported()
FLOAT = torch.bfloat16 if HAS_BFLOAT16 else torch.float32
