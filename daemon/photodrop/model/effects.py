"""What has to be done about a transition. `engine/writer.py` carries these out, in their order."""

from dataclasses import dataclass

from photodrop.formats.recorded import Recorded
from photodrop.model.events import Event, JobEnded
from photodrop.model.photo import Photo
from photodrop.render.result import Rendered


@dataclass(frozen=True)
class Enqueue:
    """Offer the photo to the queue, or bring its place there up to date."""


@dataclass(frozen=True)
class Withdraw:
    """Take the photo off the queue, and stop its job."""

    is_cancellation: bool


@dataclass(frozen=True)
class EndJob:
    report: JobEnded


@dataclass(frozen=True)
class Publish:
    """Write these renditions. The job ends when they are synced."""

    rendered: Rendered
    is_new_content: bool


@dataclass(frozen=True)
class Adopt:
    """Rename another row's renditions to be this photo's. A job ends when that is synced."""

    donor: Photo


@dataclass(frozen=True)
class Reuse:
    """Check the renditions that the photo has, give them its mtime, and end the job."""


@dataclass(frozen=True)
class Record:
    """Store what reading the file has shown, where no rendition comes with that."""

    found: Rendered | Recorded


@dataclass(frozen=True)
class CopyFacts:
    """Give the file what is known of another row, which stood for the same content."""

    donor: Photo


@dataclass(frozen=True)
class Reserve:
    """Give the photo a name in the output for this rendition. From then on it is to have it."""

    name: str


@dataclass(frozen=True)
class Remove:
    only_unplanned: bool = False  # only the renditions that the settings no longer give it


@dataclass(frozen=True)
class Disown:
    """Forget the renditions, and leave their files."""


@dataclass(frozen=True)
class AcceptChange:
    """Put the file's present hash into the history, in place of the one that it was filed with."""


@dataclass(frozen=True)
class Notify:
    event: Event


Effect = (
    Enqueue
    | Withdraw
    | EndJob
    | Publish
    | Adopt
    | Reuse
    | Record
    | CopyFacts
    | Reserve
    | Remove
    | Disown
    | AcceptChange
    | Notify
)
