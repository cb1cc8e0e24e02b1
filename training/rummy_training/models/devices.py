"""Sending arrays to the device that a network is on."""

import torch
from numpy import ndarray as Array
from torch import Tensor


def to_device(array: Array, device: torch.device) -> Tensor:
    """From pinned memory, a copy to a GPU joins its queue and the CPU need not wait for it."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
