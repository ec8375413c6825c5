"""Reads a watermark's logo or font, and tries it out in a process that may load Pillow."""

import pickle
import stat
import subprocess
import sys
import unicodedata
from pathlib import Path

from photodrop.render.plan import Watermark
from photodrop.settings.renditions import WatermarkSection
from photodrop.settings.values import SettingsError

# The supervisor holds these bytes, and sends them with every job.
_MOST_BYTES = {"image": 10_000_000, "font": 30_000_000}
_TRIAL = (
    "import pickle, sys; sys.path[:] = sys.argv[1:]; "
    "from photodrop.render.watermark import fault_in; "
    "sys.stdout.buffer.write((fault_in(pickle.load(sys.stdin.buffer)) or '').encode())"
)
_TRIAL_SECONDS = 60


def load_watermark(rendition: str, section: WatermarkSection) -> Watermark:
    """Raises `SettingsError` unless it can be drawn. Blocks."""
    key = "image" if section.image else "font" if section.font else "text"
    file = section.image or section.font
    try:
        data = _read(file, _MOST_BYTES[key]) if file else b""
        mark = Watermark(
            text=unicodedata.normalize("NFC", section.text or ""),  # fonts have more whole letters
            image=data if section.image else b"",
            font=data if section.font else b"",
            corner=section.corner,
            width=section.width,
            opacity=section.opacity,
        )
        _try_out(mark)
    except ValueError as error:
        shown = f" (it is {file})" if file else ""
        setting = f"renditions.{rendition}.watermark.{key}"
        raise SettingsError(f"the setting {setting} is wrong: {error}{shown}") from None
    return mark


def _read(file: Path, most_bytes: int) -> bytes:
    try:
        found = file.stat()
        if not stat.S_ISREG(found.st_mode) or not 0 < found.st_size <= most_bytes:
            raise ValueError(f"it should be a file, not empty, of up to {most_bytes // 10**6} MB")
        return file.read_bytes()
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}") from None


def _try_out(mark: Watermark) -> None:
    try:
        ran = subprocess.run(
            [sys.executable, "-P", "-c", _TRIAL, *sys.path],
            input=pickle.dumps(mark),
            capture_output=True,
            timeout=_TRIAL_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ValueError(f"it was not drawn within {_TRIAL_SECONDS} seconds") from None
    if ran.returncode:
        last_words = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(f"drawing it failed: {last_words or 'the process was killed'}")
    if ran.stdout:
        raise ValueError(ran.stdout.decode())
