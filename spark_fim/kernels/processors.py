"""The usual processors of each architecture, for kernels that are compiled ahead of time."""

from __future__ import annotations

import platform
from functools import cache

from llvmlite import binding

_V2 = "cx16 popcnt sse3 sse4.1 sse4.2 ssse3"
_V3 = f"{_V2} avx avx2 bmi bmi2 f16c fma lzcnt movbe"
_AVX512 = f"{_V3} avx512f avx512bw avx512cd avx512dq avx512vl avx512vpopcntdq"
# LLVM's name, and the features to use. The best comes first.
_X86 = [("x86-64-v3", _AVX512), ("x86-64-v3", _V3), ("x86-64-v2", _V2)]


def usual() -> list[tuple[str, str]]:
    """As Numba's NUMBA_CPU_NAME and NUMBA_CPU_FEATURES spell them."""
    levels = _X86 if platform.machine().lower() in ("x86_64", "amd64") else [("generic", "")]
    return [(name, ",".join(f"+{feature}" for feature in features.split())) for name, features in levels]


@cache
def runnable() -> list[tuple[str, str]]:
    """Those whose code this machine can run."""
    own = {f"+{feature}" for feature, is_there in binding.get_host_cpu_features().items() if is_there}
    return [(name, features) for name, features in usual() if own.issuperset(filter(None, features.split(",")))]
