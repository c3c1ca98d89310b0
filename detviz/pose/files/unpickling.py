"""Reading pickled axis names without running anything that the pickle names."""

import pickle
from typing import IO, Any

import numpy as np

from detviz.errors import InputError

__all__ = ["load_plain"]


def load_plain(stream: IO[bytes]) -> Any:
    """Unpickle containers, text and numbers. NumPy arrays come back as flat lists."""
    return _PlainUnpickler(stream).load()


# NumPy's own constructors can be made to treat raw bytes as pointers, so stand-ins take their place.
class _Dtype:
    def __init__(self, code: str, *_flags: object) -> None:
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.code = state[1] + self.code  # the byte order


class _Array(list[Any]):
    def __init__(self, *_placeholders: object) -> None:
        super().__init__()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        *_, dtype, _fortran_order, content = state
        self[:] = content if isinstance(content, list) else _from_bytes(content, dtype)


def _from_bytes(content: bytes, dtype: _Dtype) -> list[Any]:
    return np.frombuffer(content, dtype.code).tolist()


def _scalar(dtype: _Dtype, content: bytes) -> Any:
    return _from_bytes(content, dtype)[0] if content else ""


_STAND_INS = {
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): _Array,
    ("numpy._core.multiarray", "_reconstruct"): _Array,
    ("numpy._core.multiarray", "scalar"): _scalar,
    ("numpy.core.multiarray", "_reconstruct"): _Array,  # as NumPy 1 spells them
    ("numpy.core.multiarray", "scalar"): _scalar,
}


class _PlainUnpickler(pickle._Unpickler):
    """Python's own: the compiled one clears a table as long as the highest number in the stream."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _STAND_INS:
            raise InputError(
                f"its data_description names {module}.{name}, which was refused because a pickle can run "
                "code. Save the axis names as plain dicts, lists and strings."
            )
        return _STAND_INS[module, name]
