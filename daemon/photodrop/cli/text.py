"""Keeps a file name from acting on the terminal that shows it."""


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
