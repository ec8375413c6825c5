"""Carries an exception out of a worker, as its own type wherever that is possible."""

import io
import pickle
from typing import Any

from photodrop.pool import wire
from photodrop.pool.errors import RemoteTraceback, UnraisableError

Failure = tuple[bytes | None, str, str]  # pickled exception, one-line summary, traceback


def summarize(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        return type(error).__name__


def pack(error: BaseException) -> Failure:
    import traceback  # slow to import, and most workers never need it

    text = "\n" + "".join(traceback.format_exception(error)).rstrip()
    for form in (error, _WithoutInit(error)):
        try:
            pickled = pickle.dumps(form)
            if summarize(pickle.loads(pickled)) == summarize(error):
                break
        except Exception:
            pickled = None
    return pickled, summarize(error), text


def unpack(failure: Failure) -> BaseException:
    pickled, summary, text = failure
    try:
        loaded = wire.Unpickler(io.BytesIO(pickled)).load() if pickled else None
    except Exception:
        loaded = None
    error = loaded if isinstance(loaded, BaseException) else UnraisableError(summary)
    error.__cause__ = RemoteTraceback(text)
    return error


class _WithoutInit:
    """Pickle calls `type(error)(*error.args)`, which garbles most errors with their own fields."""

    def __init__(self, error: BaseException) -> None:
        self.error = error

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self.error), self.error.args, vars(self.error))


def _rebuild(kind: type[BaseException], args: tuple[Any, ...], fields: dict[str, Any]) -> Any:
    error = kind.__new__(kind)
    error.args = args
    vars(error).update(fields)
    return error
