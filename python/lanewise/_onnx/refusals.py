"""Collects all that a model needs and lanewise lacks, so that one error can list it."""

_LONGEST_LIST = 500  # lines. ONNX has about 200 operators, so only a damaged file comes near.


class Refusals:
    def __init__(self) -> None:
        self._first_lines: dict[object, tuple[str, str]] = {}
        self._counts: dict[object, int] = {}

    def add(self, where: str, reason: str, *, kind: object = None) -> None:
        """Those of one kind share the line of the first."""
        kind = (where, reason) if kind is None else kind
        self._first_lines.setdefault(kind, (where, reason))
        self._counts[kind] = self._counts.get(kind, 0) + 1

    def raise_if_any(self) -> None:
        lines = []
        for kind, (where, reason) in self._first_lines.items():
            others = self._counts[kind] - 1
            lines.append(f"{where}: {reason:.300}" + (f" (and {others} more like it)" if others else ""))
        if len(lines) > _LONGEST_LIST:
            lines[_LONGEST_LIST:] = [f"and {len(lines) - _LONGEST_LIST} more"]
        if lines:
            raise NotImplementedError("\n  ".join(["the model has parts that lanewise does not support:", *lines]))
