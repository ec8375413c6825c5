"""Which folder a photo's path is relative to."""

from dataclasses import dataclass
from pathlib import Path

INBOX = "_inbox"


@dataclass(frozen=True)
class Roots:
    """With a library, paths are relative to that, and the drop folder appears in it as `INBOX`."""

    drop: Path
    library: Path | None = None

    @property
    def by_name(self) -> dict[str, Path]:
        return {"": self.library, INBOX: self.drop} if self.library else {"": self.drop}

    def split(self, path: str) -> tuple[str, str]:
        """The name of the path's root, and the rest."""
        first, _, rest = path.partition("/")
        return (INBOX, rest) if self.library and first == INBOX else ("", path)

    def is_in_inbox(self, path: str) -> bool:
        return self.split(path)[0] == INBOX

    def absolute(self, path: str) -> Path:
        name, rest = self.split(path)
        return self.by_name[name] / rest


def is_within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def joined(*parts: str) -> str:
    return "/".join(filter(None, parts))
