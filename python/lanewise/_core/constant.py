"""An array that cannot change, and so may be packed once for the kernels that read it."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lanewise._core.arrays import Symbolic, as_array, as_float64
from lanewise._core.spec import Spec, is_like_new, spec_of
from lanewise._core.types import ITEMSIZES, Array, DType, name_of
from lanewise._stored import reduced


class Format(Protocol):
    """A form of a constant's values. It is hashable, and equal ones give the same pack."""

    @property
    def spec(self) -> Spec:
        """Of the pack."""

    def pack(self, values: Array) -> Array: ...

    @property
    def unpack(self) -> Callable[[Array, Array], None] | None:
        """What fills float32 values from their pack, unless packing rounds them."""


class ConstantSpec(Spec):
    """Stands for a constant where a call is compiled, so that the program takes its pack."""

    signature: tuple[Any, ...]  # the constant's


class Constant(NDArrayOperatorsMixin):
    """What `constant` returns. `np.asarray` gives its values, read-only, and it computes and indexes as they do."""

    __hash__ = object.__hash__
    __array_ufunc__: Any  # it has none: the operators call ufuncs, which take its values by `__array__`

    def __init__(self, values: Array) -> None:
        """Takes over an array that nothing else will write."""
        # Each later change is one assignment that leaves the values within reach, so threads and forks need no lock.
        self._plain: Array | None = _read_only(values.view())
        # A pack that only rearranges float32 can stand for the plain values until someone asks for them.
        self._kept = None if values.dtype == np.float32 and is_like_new(spec_of(values)) else self._plain
        self._packs: dict[Format, Array] = {}
        layout = (values.shape, values.strides, values.dtype, values.flags.aligned)
        self._signature = (*layout, _are_coarse_filters(values), Constant)
        self._transposed: Constant | None = None
        self._known_spec: ConstantSpec | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._signature[0])

    @property
    def strides(self) -> tuple[int, ...]:
        return self._signature[1]

    @property
    def dtype(self) -> DType:
        return self._signature[2]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> "Constant":
        """With its axes reversed. It is the same object each time, so it too is packed once."""
        if self._transposed is None:
            self._transposed = Constant(self._values().T)
            self._plain = None  # that one holds the values now, and may give them up for a pack
        return self._transposed

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        values = self._kept = self._values()
        return np.array(values, dtype) if copy else np.asarray(values.view(), dtype)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a constant has no attribute {name!r}")
        return getattr(np.asarray(self), name)

    def __getitem__(self, index: Any) -> Any:
        return index._index_into(self) if isinstance(index, Symbolic) else np.asarray(self)[index]

    def __len__(self) -> int:
        return len(np.broadcast_to(0, self.shape))

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def tolist(self) -> Any:
        """Options are known by their type's having this."""
        return self._values().tolist()

    def __repr__(self) -> str:
        return f"<constant {name_of(self.dtype)}{list(self.shape)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("constant", self._values())

    def _spec(self) -> ConstantSpec:
        if self._known_spec is None:
            spec = ConstantSpec(self.shape, self.dtype, self.strides, _aligned=self._signature[3])
            vars(spec)["signature"] = self._signature
            self._known_spec = spec
        return self._known_spec

    def _values(self) -> Array:
        """Unlike `np.asarray`, this does not make it hold them beside its packs."""
        for values in (self._kept, self._plain):
            if values is not None:
                return values
        if self._transposed is not None:
            return self._transposed._values().T
        unpack, pack = next((each.unpack, pack) for each, pack in self._packs.copy().items() if each.unpack)
        unpacked: Array = np.ndarray(self.shape, self.dtype, None, 0, self.strides)
        unpack(pack, unpacked)
        return _read_only(unpacked)

    def _packed(self, format_: Format) -> Array:
        pack = self._packs.get(format_)
        if pack is None:
            pack = self._packs.setdefault(format_, _read_only(format_.pack(self._values())))
            if format_.unpack:
                self._plain = None
        return pack


def packed(values: Constant, format_: Format | None) -> Array:
    """What a program takes in its slot."""
    return values._packed(format_) if format_ else values._values()


def _are_coarse_filters(values: Array) -> bool:
    """Whether they are 3 x 3 filters of multiples of 1/256, as handmade and quantised ones are.

    Their direct sums over whole numbers are exact, which a faster algorithm must not spoil.
    """
    if values.shape[2:][-2:] != (3, 3) or name_of(values.dtype) not in ITEMSIZES:
        return False
    with np.errstate(all="ignore"):
        parts = values[:1], values  # the first settles it for nearly all
        return not any(np.modf(as_float64(part).astype(np.float32) * 256)[0].any() for part in parts)


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def constant(array: Any) -> Constant:
    """An immutable copy, accepted wherever an array is. As weights it is packed at its first use, and never again."""
    if isinstance(array, Constant):
        return array
    return Constant(_read_only(as_array(array, "array").copy("K")))
