"""A WebP is whole when it is as long as its header says."""

from photodrop.watch.endings.verdict import WHOLE, Ending, cut, unsure


def check(data: bytes) -> Ending:
    end = 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        return cut("the WebP stops in the middle of its picture data")
    return unsure("the WebP ends in zeros") if data.endswith(bytes(64), 0, end) else WHOLE
