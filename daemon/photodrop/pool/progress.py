"""How a running job tells its caller how far it has come."""

from collections.abc import Callable

# Set in a worker, for as long as a job runs whose caller is listening.
listener: Callable[[int, int], None] | None = None


def report_progress(done: int, total: int) -> None:
    """Call the running job's `on_progress`, from any of its threads. A no-op outside a job."""
    if (notify := listener) is not None:
        notify(done, total)
