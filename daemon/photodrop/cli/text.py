"""Puts values into words for a terminal."""

from pydantic import ByteSize


def printable(text: str) -> str:
    """Keeps a file name from acting on the terminal that shows it."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def size_of(byte_count: int) -> str:
    return ByteSize(byte_count).human_readable(decimal=True, separator=" ")


def duration(seconds: int) -> str:
    if seconds < 90:
        return f"{seconds} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
