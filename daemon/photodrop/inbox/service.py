"""What the engine is given to file with."""

from collections.abc import Sequence

from photodrop.engine import FilingContext, Unavailable
from photodrop.inbox.access import LibraryAccess
from photodrop.inbox.errors import LibraryUnusable
from photodrop.inbox.filer import Filer
from photodrop.inbox.preview import PreviewAccess, PreviewFiler
from photodrop.inbox.refiler import Refiler
from photodrop.inbox.scheduler import FilingScheduler
from photodrop.model.refiling import RefileReport


class FilingService:
    """An `engine.LibraryKeeper`."""

    def __init__(self) -> None:
        self._access, self._preview = LibraryAccess(), PreviewAccess()

    async def run(self, context: FilingContext) -> None:
        if context.is_preview:
            await FilingScheduler(context, PreviewFiler(context, self._preview)).run()
        else:
            await FilingScheduler(context, Filer(context, self._access)).run()

    def refile(self, context: FilingContext, paths: Sequence[str]) -> RefileReport:
        access = PreviewAccess() if context.is_preview else self._access
        try:
            return Refiler(context, access).refile(paths)
        except LibraryUnusable as error:
            raise Unavailable(str(error)) from None
