"""A made-up log, in which one compiler error lies under warnings, other jobs' output and clean-up."""

from collections.abc import Iterator

CAUSE = "cpp/kv_cache/block_pool.cpp:214:27: error: no member named 'evictLru' in 'engine::BlockPool'"
_TARGETS = 900
_BROKEN_TARGET = 412


def noisy_log() -> str:
    return "".join(f"{line}\n" for line in _lines())


def _lines() -> Iterator[str]:
    yield "+ cmake --build build --parallel 32 -- --keep-going"
    for number in range(1, _TARGETS):
        percent = 100 * number // _TARGETS
        yield f"[{percent:3}%] Building CXX object CMakeFiles/engine.dir/kernels/error_norm_{number}.cpp.o"
        if number % 60 == 0:
            yield f"cpp/kernels/error_norm_{number}.cpp:31:9: warning: unused variable 'failed'"
        if number == _BROKEN_TARGET:
            yield CAUSE
            yield "  214 |     auto freed = mPool.evictLru(blocksNeeded);"
            yield "      |                        ^"
            yield "1 error generated."
            yield "make[2]: *** [cpp/CMakeFiles/engine.dir/kv_cache/block_pool.cpp.o] Error 1"
    yield "make[1]: *** [cpp/CMakeFiles/engine.dir/all] Error 2"
    yield "make: *** [all] Error 2"
    yield "+ ccache --show-stats"
    yield "Cacheable calls: 898 / 899"
    yield "Errors:            1 / 899"
