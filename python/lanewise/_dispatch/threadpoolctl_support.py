"""Lets threadpoolctl list and limit the pool. Importing this raises ImportError without threadpoolctl 3.2 or later."""

from threadpoolctl import LibController, register

from lanewise._core.c import MAX_THREADS
from lanewise._native import lib


class Controller(LibController):  # type: ignore[misc]
    user_api = "lanewise"
    internal_api = "lanewise"
    filename_prefixes = ("_native.",)
    check_symbols = ("lw_get_num_threads",)
    release: str

    def get_num_threads(self) -> int:
        return int(lib.lw_get_num_threads())

    def set_num_threads(self, num_threads: int) -> None:
        """One limit goes to every library in the process, so one out of range is clamped rather than refused."""
        lib.lw_set_num_threads(max(1, min(num_threads, MAX_THREADS)))

    def get_version(self) -> str:
        return self.release


def register_pool(release: str) -> None:
    Controller.release = release
    register(Controller)
