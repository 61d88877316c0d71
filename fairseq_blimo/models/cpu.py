"""Hardware capabilities and allocator settings that affect training speed."""

import ctypes
import platform
from functools import cache

import torch

ROW_MULTIPLE = 32
"""torch compiles a bfloat16 product for every new shape. Rounding the rows up to this keeps shapes few."""

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@cache
def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether `device` multiplies bfloat16 matrices in hardware. Emulation is slower than float32."""
    if device.type != "cpu":
        return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def keep_freed_memory() -> None:
    """Stop glibc from returning large tensors to the system, only to fault their pages in again next step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
