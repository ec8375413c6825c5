"""File names: which are never photos, where a rendition goes, and how a name is made to fit."""

import hashlib
import itertools
import os
import re
from collections.abc import Callable, Iterator

NAME_MAX = 255

# What NAS systems, recycle bins and transfers in progress leave among the photos.
_LITTER = re.compile(
    r"\..*|~syncthing~.*|.*\.(?:part|partial|filepart|crdownload|tmp|tacitpart)"
    r"|@eaDir|#recycle|#snapshot|@Recycle|@Recently-Snapshot|\$RECYCLE\.BIN"
    r"|System Volume Information|lost\+found|__MACOSX|Thumbs\.db|desktop\.ini",
    re.IGNORECASE | re.DOTALL,
)
# Those of them that a computer leaves on any card that it mounts.
_HOUSEKEEPING = re.compile(
    r"\._.*|\.DS_Store|\.Spotlight-V100|\.fseventsd|\.Trash(es|-\d+)?|\.photodrop.*|@eaDir"
    r"|\$RECYCLE\.BIN|System Volume Information|lost\+found|Thumbs\.db|desktop\.ini",
    re.IGNORECASE | re.DOTALL,
)


def is_housekeeping(name: str) -> bool:
    return _HOUSEKEEPING.fullmatch(name) is not None


def is_litter(name: str) -> bool:
    return _LITTER.fullmatch(name) is not None


def output_path(
    rendition: str,
    photo: str,
    extensions: tuple[str, ...],
    *,
    can_be_folder: Callable[[str], bool],
    can_be_file: Callable[[str], bool],
) -> str:
    """`<rendition>/<the photo's path>`, with a hash in a name only if it must have one."""
    *folders, name = photo.split("/")
    path = rendition
    for folder in folders:
        path = next(filter(can_be_folder, _candidates(path, folder, folder, "")))
    stem, extension = os.path.splitext(name)
    if extension.lower() not in extensions:
        stem, extension = name, extensions[0]
    return next(filter(can_be_file, _candidates(path, name, stem, extension)))


def shortened(name: str, most_bytes: int) -> str:
    while len(os.fsencode(name)) > most_bytes:
        name = name[:-1]  # by characters, so that none is cut in two
    return name


def with_suffix(name: str, suffix: str) -> str:
    """Add to a name before its extension, shortening it as far as it has to be."""
    stem, extension = os.path.splitext(name)
    ending = suffix + shortened(extension, 16)
    return shortened(stem, NAME_MAX - len(os.fsencode(ending))) + ending


def _candidates(parent: str, source: str, stem: str, extension: str) -> Iterator[str]:
    if len(os.fsencode(stem + extension)) <= NAME_MAX:
        yield f"{parent}/{stem}{extension}"
    # Further hashes are for a folder in which some photo is named like the first.
    for attempt in itertools.count():
        digest = hashlib.sha256(os.fsencode(source) + b"/" * attempt).hexdigest()
        ending = f"~{digest[:8]}{extension}"
        stem = shortened(stem, NAME_MAX - len(os.fsencode(ending)))
        yield f"{parent}/{stem}{ending}"
