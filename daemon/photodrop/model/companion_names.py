"""How the files of one shot are named after each other, by cameras, editors and Google Takeout."""

import os
import re
from typing import NamedTuple

from photodrop.formats.sniff import has_photo_extension, has_video_extension
from photodrop.model.names import shortened
from photodrop.model.photo import MediaKind

# What Takeout adds to the name of an edited copy, in the account's language.
_EDITED = (
    *("-edited", "-bearbeitet", "-bewerkt", "-editado", "-editat", "-edytowane", "-ha editado"),
    *("-modificato", "-modifi\u00e9", "-modifie\u0301", "-編集済み"),
)
_MOTION = r"\.M[PV](?:~\d+)?"  # a Pixel's motion photo is "x.MP.jpg", and its video "x.MP"
_VARIANT = re.compile(rf"(?<=[^/])(?:{_MOTION})?(?:{'|'.join(_EDITED)})?$")
_TAKEOUT_WORDS = ".supplemental-metadata"
_TAKEOUT_LENGTH = 46  # at which it cuts a name, before it adds a copy's number and ".json"
_COPY_NUMBER = re.compile(r"(.+?)(\(\d+\))?", re.DOTALL)
_FOR_VIDEOS = ".lrv", ".lrf", ".srt", ".xml"


class SidecarName(NamedTuple):
    """What a sidecar's path says of its photo's."""

    stems: tuple[str, ...]  # that the photo can have, with its folder; the likeliest first
    extension: str  # the photo's, if the name has it
    ending: str  # the sidecar's own
    is_regular: bool = True  # it is just those three parts in a row
    is_cut: bool = False  # the stem is only the start of the name that Takeout meant
    copy_number: str = ""  # of a cut name, as "(1)"

    @classmethod
    def of(cls, path: str) -> "SidecarName":
        folder, name = os.path.split(path)
        found = _parse(name)
        return found._replace(stems=tuple(os.path.join(folder, stem) for stem in found.stems))

    @property
    def owner_starts(self) -> list[str]:
        """What its photo's path can start with."""
        if self.is_cut:
            return [os.path.splitext(self.stems[0])[0]]  # it may be cut in the extension
        return [f"{stem}." for stem in self.stems]

    def is_of(self, path: str) -> bool:
        kind, (stem, extension) = MediaKind.of(path), os.path.splitext(path)
        if kind is MediaKind.SIDECAR or not self._suits(kind):
            return False
        if self.is_cut:
            stem, copy_number = _without_copy_number(stem)
            is_named = (stem + extension + _TAKEOUT_WORDS).startswith(self.stems[0])
            is_beside = os.path.dirname(stem) == os.path.dirname(self.stems[0])
            return is_named and is_beside and copy_number == self.copy_number
        return stem in self.stems and self.extension.lower() in ("", extension.lower())

    def beside(self, path: str, owner: str, target: str) -> tuple[str, str]:
        """Its stem and its ending, where its photo `owner` has become `target`."""
        folder, (stem, extension) = os.path.dirname(target), os.path.splitext(target)
        name = os.path.basename(stem)
        if not self.is_regular and os.path.basename(target) == os.path.basename(owner):
            return os.path.splitext(os.path.join(folder, os.path.basename(path)))
        if self.extension or self.is_cut:
            return stem, extension + self.ending
        if re.fullmatch(_MOTION, self.ending, re.IGNORECASE):
            return split(target)[0], self.ending
        if self.ending.lower() == ".o.aae" and re.match(r"IMG_\d", name):
            return os.path.join(folder, name.replace("_", "_O", 1)), self.ending[2:]
        return stem, self.ending

    def _suits(self, kind: MediaKind) -> bool:
        if self.ending.lower().endswith(_FOR_VIDEOS):
            return kind is MediaKind.VIDEO
        return kind is not MediaKind.PHOTO or self.ending.lower() != ".thm"


def split(path: str) -> tuple[str, str]:
    """The shot of a photo or a video, and its ending: ("trip/a", "-edited.JPG")."""
    shot = _VARIANT.sub("", os.path.splitext(path)[0], count=1)
    return shot, path.removeprefix(shot)


def shot_of(path: str) -> str:
    """For a sidecar this is only the likeliest, as its name may not tell."""
    if MediaKind.of(path) is MediaKind.SIDECAR:
        return _VARIANT.sub("", SidecarName.of(path).stems[0], count=1)
    return split(path)[0]


def unedited(path: str) -> str:
    """The path of the photo that this is Takeout's edited copy of, or else its own."""
    stem, extension = os.path.splitext(path)
    stem, number = _without_copy_number(stem)
    edited = next(filter(stem.endswith, _EDITED), "")
    return stem.removesuffix(edited) + number + extension


def numbered_edits(shot: str) -> list[str]:
    """The edited copy of "a(1)" is "a-edited(1)", which is a shot of its own."""
    stem, number = _without_copy_number(shot)
    return [stem + edited + number for edited in _EDITED] if number else []


def starts_of_shot(shot: str) -> set[str]:
    """What the path of any file of a shot can start with. Other files' paths may do so too."""
    folder, name = os.path.split(shot)
    base, number = _without_copy_number(os.path.splitext(unedited(f"{name}.jpg"))[0])
    starts = {f"{name}.", f"{base}.", f"{name}M0", *(f"{name}{each}." for each in _EDITED)}
    starts.add(f"{base.removesuffix('.MP')}{number}.")
    starts.add(re.sub(r"^IMG_(?=\d)", "IMG_O", name) + ".")
    starts.add(re.sub(r"^G[XH](?=\d{6})", "GL", name) + ".")
    if len(os.fsencode(base)) >= _TAKEOUT_LENGTH:
        for cut in (base[:_TAKEOUT_LENGTH], shortened(base, _TAKEOUT_LENGTH)):
            starts |= {f"{cut}.", f"{cut}("}
    return {os.path.join(folder, start) for start in starts}


def _parse(name: str) -> SidecarName:
    stem, ending = os.path.splitext(name)
    match ending.lower():
        case ".json":
            return _parse_takeout(stem, ending)
        case ".aae" if found := re.fullmatch(r"(IMG_)O(\d.*)|(.+)\.O", stem):  # of the unedited
            return SidecarName(("".join(found.groups("")),), "", ".O" + ending, is_regular=False)
        case ".xml":  # Sony's C0001M01.XML
            return SidecarName((stem[:-3],), "", stem[-3:] + ending)
        case ".lrv" if found := re.fullmatch(r"GL(\d{6}.*)", stem):  # GoPro's, of either codec
            return SidecarName((f"GX{found[1]}", f"GH{found[1]}"), "", ending, is_regular=False)
        case _ if re.fullmatch(_MOTION, ending, re.IGNORECASE):
            base, number = _without_copy_number(stem)  # "x(1).MP" is of "x.MP(1).jpg"
            stems = stem + ending, base + ending[:3] + number, stem
            return SidecarName(stems, "", ending, is_regular=not number)
        case ".pp3" if stem.endswith(".out"):  # RawTherapee's, beside what it exports
            stem, ending = stem.removesuffix(".out"), ".out" + ending
    stem, extension = _without_media_extension(stem)
    return SidecarName((stem,), extension, ending)


def _parse_takeout(body: str, ending: str) -> SidecarName:
    """For "a(1).jpg" it writes "a.jpg.supplemental-metadata(1).json", cut short where need be."""
    body, copy_number = _without_copy_number(body)
    owner, dot, words = body.rpartition(".")
    if not (dot and _TAKEOUT_WORDS.startswith(dot + words) and _without_media_extension(owner)[1]):
        owner = body
    stem, extension = _without_media_extension(owner)
    # A name with accents may have been cut by bytes, and then ends up to a letter short.
    if not extension and len(os.fsencode(body)) >= _TAKEOUT_LENGTH - 2:
        return SidecarName((body,), "", ending, False, is_cut=True, copy_number=copy_number)
    is_regular = not (copy_number and extension)
    return SidecarName((stem + copy_number,), extension, body[len(owner) :] + ending, is_regular)


def _without_media_extension(name: str) -> tuple[str, str]:
    is_media = has_photo_extension(name) or has_video_extension(name)
    return os.path.splitext(name) if is_media else (name, "")


def _without_copy_number(name: str) -> tuple[str, str]:
    found = _COPY_NUMBER.fullmatch(name)
    return (found[1], found[2] or "") if found else (name, "")
