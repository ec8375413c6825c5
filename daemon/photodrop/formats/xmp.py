"""Writes an XMP packet."""

import re
from collections.abc import Iterable, Mapping

_NAMESPACES = {
    "Container": "http://ns.google.com/photos/1.0/container/",
    "GPano": "http://ns.google.com/photos/1.0/panorama/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Item": "http://ns.google.com/photos/1.0/container/item/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "hdrgm": "http://ns.adobe.com/hdr-gain-map/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
}
_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#x27;", "\n": "&#xA;"}
)


class Markup(str):
    """A property's value that is XML already, such as a list."""


def sequence(texts: Iterable[str]) -> Markup:
    items = "".join(f"<rdf:li>{text.translate(_ESCAPES)}</rdf:li>" for text in texts)
    return Markup(f"<rdf:Seq>{items}</rdf:Seq>")


def in_default_language(text: str) -> Markup:
    item = f'<rdf:li xml:lang="x-default">{text.translate(_ESCAPES)}</rdf:li>'
    return Markup(f"<rdf:Alt>{item}</rdf:Alt>")


def packet(properties: Mapping[str, str]) -> bytes:
    """Empty if there are no properties."""
    if not properties:
        return b""
    nested = {name: value for name, value in properties.items() if isinstance(value, Markup)}
    elements = "".join(f"<{name}>{value}</{name}>" for name, value in nested.items())
    used = {name.partition(":")[0] for name in properties} | {*re.findall(r" (\w+):", elements)}
    attributes = [
        f'xmlns:{prefix}="{uri}"' for prefix, uri in _NAMESPACES.items() if prefix in used
    ]
    attributes += [
        f'{name}="{value.translate(_ESCAPES)}"'
        for name, value in properties.items()
        if name not in nested
    ]
    ending = f">{elements}</rdf:Description>" if elements else "/>"
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description rdf:about="" {" ".join(attributes)}{ending}</rdf:RDF></x:xmpmeta>'
    ).encode()
