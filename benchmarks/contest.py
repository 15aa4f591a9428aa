"""One case, contested: every form is tried and compared, then all are timed in turns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from .cases import Case
from .peers import Form, forms_of, refusal
from .tensors import Array
from .timing import best_times, copy_of

OURS = "lanewise"
HOPELESS = 3  # a form this many times slower than another of the same library is not timed further


@dataclass
class Entry:
    library: str
    form: Form
    time: float | None = None  # microseconds; None if it failed
    fault: str = ""  # why it failed, or how it differs

    @property
    def counts(self) -> bool:
        return self.time is not None and not self.fault


@dataclass(frozen=True)
class Outcome:
    case: Case
    copy: float
    entries: list[Entry]

    def best(self, library: str) -> Entry | None:
        """The library's fastest right form, or else whatever shows best why it has none."""
        own = [entry for entry in self.entries if entry.library == library]
        return min(own, key=lambda entry: (not entry.counts, entry.time or np.inf), default=None)

    @property
    def fastest_peer(self) -> Entry | None:
        peers = [entry for entry in self.entries if entry.counts and entry.library != OURS]
        return min(peers, key=lambda entry: entry.time or np.inf, default=None)

    @property
    def ratio(self) -> float | None:
        ours, peer = self.best(OURS), self.fastest_peer
        return peer.time / ours.time if ours and ours.time and peer and peer.time else None


def difference(case: Case, got: Array, want: Array) -> str:
    """Empty if the two agree."""
    if (got.dtype, got.size) != (want.dtype, want.size):
        return f"gives {got.size} of {got.dtype}, not {want.size} of {want.dtype}"
    exact = want.ravel().astype(np.float32)
    error = np.abs(got.ravel() - exact) / (1 if case.result.is_integer else 1 + np.abs(exact))
    return "" if error.max() <= case.tolerance else f"differs by {error.max():.3g}; {case.tolerance:.3g} is allowed"


def _checked(case: Case, entries: Iterable[Entry], out: Array) -> Iterator[Entry]:
    """Holds each result against the first: lanewise's, unless that fails."""
    want = None
    for entry in entries:
        out.view(np.uint8).fill(0x7B)  # far from any result, so that a form which writes nothing cannot agree
        try:
            returned = entry.form.run()
            got = entry.form.read(returned) if entry.form.read else out
        except Exception as error:  # each library refuses in its own way, and the table shows it
            entry.fault = " ".join(f"{type(error).__name__}: {error}".split())
        else:
            want = got.copy() if want is None else want
            entry.fault = difference(case, got, want)
            (entry.time,) = best_times([entry.form.run], rounds=1, turn=0)
        yield entry


def _ours(case: Case, inputs: Sequence[Array], out: Array) -> Form:
    try:
        from .ours import prepare

        run, implementation = prepare(case, inputs, out)
    except Exception as error:  # the other cases are still worth their figures
        return refusal("plan", error)
    return Form(implementation, run)


def contest(case: Case, peers: dict[str, ModuleType], rounds: int, offset: int) -> Outcome:
    inputs, out = case.arrays(offset)  # shared by all, so that nobody is luckier in the cache
    entries = [Entry(OURS, _ours(case, inputs, out))]
    entries += [Entry(name, form) for name, peer in peers.items() for form in forms_of(peer, case, inputs, out)]
    first_look = Outcome(case, 0, list(_checked(case, entries, out)))
    hopeful = [
        entry
        for entry in entries
        if entry.time and (best := first_look.best(entry.library)) and entry.time <= HOPELESS * (best.time or 0)
    ]
    copy, *times = best_times([copy_of(case.nbytes), *(entry.form.run for entry in hopeful)], rounds)
    for entry, time in zip(hopeful, times, strict=True):
        entry.time = time
    for entry in entries:
        entry.form = Form(entry.form.label, object)  # lets go of the arrays
    return Outcome(case, copy, entries)
