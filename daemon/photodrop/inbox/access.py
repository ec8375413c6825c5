"""Opens the library for one task, once it is known to be the right one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from photodrop.engine import FilingContext
from photodrop.inbox.claims import Claims
from photodrop.inbox.files import open_folder, path_of
from photodrop.inbox.journal import Journal
from photodrop.inbox.library import Library, offline
from photodrop.inbox.temporaries import Temporaries
from photodrop.model.roots import Mode
from photodrop.watch.library_marker import id_in_inbox, mark_inbox


class LibraryAccess:
    """All the filers share one."""

    def __init__(self) -> None:
        self.claims = Claims()
        self.journal = Journal()
        self._temporaries: dict[str, Temporaries] = {}  # by their owners

    @contextmanager
    def open(self, context: FilingContext) -> Iterator[Library]:
        """Raises `LibraryUnusable`."""
        root, catalog, path = context.root, context.catalog, context.tree.roots.by_prefix[""].path
        # A card that is not mounted would leave the marker in its mount point.
        is_marked = root.mode is Mode.MOVE and not root.is_removable
        known_id = catalog.library_id()
        temporaries = self._temporaries.setdefault(context.owner, Temporaries(context.owner))
        with ExitStack() as stack:
            try:
                descriptor = stack.enter_context(open_folder(path, ""))
                library = Library(path_of(descriptor), context.view, temporaries)
                library.identify(known_id or (id_in_inbox(root.path) if is_marked else ""))
                self.journal.catch_up(library, catalog)
            except OSError as error:
                raise offline(path, str(error.strerror)) from error
            if not known_id:
                catalog.set_library_id(library.id)
            if is_marked:  # it may have been swapped since the start, or a sync tool has tidied it
                with suppress(OSError):
                    mark_inbox(root.path, library.id)
            yield library

    def save_history(self, library: Library, context: FilingContext) -> None:
        self.journal.save(library, context.catalog)
