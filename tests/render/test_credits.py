"""Credits and ratings, from a photo, a video and a sidecar."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest

from photodrop import resize
from photodrop.formats.credits import LONGEST_CREDIT
from photodrop.formats.recorded import Recorded, in_sidecar
from photodrop.render.pipeline import render
from photodrop.render.plan import Plan, RenditionSpec
from tests.clips import usual
from tests.pictures import box, card, exif_of, iptc_segment, opened, saved, with_segments, xmp_of
from tests.render.test_metadata import tags
from tests.video.test_render import renderer

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
PLAN = Plan((RenditionSpec("proof", (96, 96), metadata="credits"),))


def listed(name, *texts, kind="Alt"):
    items = "".join(f"<rdf:li>{text}</rdf:li>" for text in texts)
    return f"<{name}>\n <rdf:{kind}>{items}</rdf:{kind}>\n</{name}>"


XMP = xmp_of(
    'photoshop:Credit="Agency &amp; Co" photoshop:City="secret" aux:SerialNumber="secret"',
    listed("dc:creator", "Zoë", "Юля", kind="Seq")
    + listed("xmpRights:UsageTerms", "Proof only")
    + '<dc:title><rdf:Alt><rdf:li xml:lang="de">Titel</rdf:li>'
    '<rdf:li xml:lang="x-default">Title</rdf:li></rdf:Alt></dc:title>'
    + listed("dc:description", "One &lt;b&gt;&#xA;Two")
    + listed("dc:rights", "© Studio"),
)
CREDITS = {
    "creator": ["Zoë", "Юля"],
    "Credit": ["Agency & Co"],
    "UsageTerms": ["Proof only"],
    "title": ["Title"],
    "description": ["One <b>\nTwo"],
    "rights": ["© Studio"],
}


def credits_of(data):
    """By a real XML parser."""
    (found,) = ElementTree.fromstring(opened(data).info["xmp"]).iter(f"{RDF}Description")
    texts = {name: [value] for name, value in found.items() if value}
    texts |= {each.tag: [item.text for item in each.iter(f"{RDF}li")] for each in found}
    return {name.partition("}")[2]: value for name, value in texts.items()}


def with_sidecar(photo, sidecar, plan=PLAN):
    return render(photo, plan, beside=in_sidecar(".xmp", sidecar)).renditions[0].data


@pytest.mark.parametrize(
    ("edge", "kind"), [(96, "jpeg"), (500, "jpeg"), (96, "webp"), (96, "avif")]
)
def test_credits_are_kept_and_no_place_or_serial_number(edge, kind):
    exif = exif_of({271: "Maker"}, {0xA431: "secret"}, {1: "N", 2: (48.0, 51.0, 30.0)})
    data = resize(saved(card(), xmp=XMP, exif=exif), edge, format=kind, metadata="credits").data
    assert credits_of(data) == CREDITS
    main, _, gps = tags(data)
    in_exif = {tag: text.encode("latin-1").decode() for tag, text in main.items()}
    assert (in_exif, gps) == ({271: "Maker", 315: "Zoë; Юля", 0x8298: "© Studio"}, {})
    assert b"secret" not in data


def test_the_sidecar_wins_and_then_xmp_and_then_iptc_and_then_exif():
    exif = exif_of({315: "EXIF", 270: "EXIF", 0x8298: "EXIF"})
    iptc = iptc_segment({80: b"Jos\xe9", 110: b"IPTC", 5: b"IPTC", 116: b"IPTC"})
    xmp = xmp_of('photoshop:Credit="XMP" dc:rights="XMP"', listed("dc:title", "XMP"))
    photo = with_segments(saved(card(), exif=exif, xmp=xmp), iptc)
    sidecar = xmp_of(elements=listed("dc:rights", "Sidecar") + "<dc:title/>")
    data = with_sidecar(photo, sidecar)
    assert credits_of(data) == {
        "rights": ["Sidecar"],
        "Credit": ["XMP"],
        "title": ["XMP"],
        "creator": ["José"],
        "description": ["EXIF"],
    }
    assert tags(data)[0][0x8298] == "Sidecar"


@pytest.mark.parametrize("level", ["none", "private", "location"])
def test_no_other_level_takes_credits(level):
    plan = Plan((RenditionSpec("a", (96, 96), metadata=level),))
    assert b"Agency" not in with_sidecar(saved(card(), xmp=XMP), XMP, plan)


def test_a_serial_number_is_taken_out_of_a_credit():
    photo = saved(card(), exif=exif_of({270: "Camera 1234567"}, {0xA431: "1234567"}))
    assert credits_of(resize(photo, 96, metadata="credits").data) == {"description": ["Camera"]}


def test_the_longest_credits_are_cut_and_still_fit_into_a_jpeg():
    names = dict(in_sidecar(".xmp", XMP).credits)
    sidecar = xmp_of(elements="".join(listed(name, "\1a" + '"' * 9000) for name in names))
    assert max(len(text) for _, text in in_sidecar(".xmp", sidecar).credits) < LONGEST_CREDIT
    found = credits_of(with_sidecar(saved(card()), sidecar))
    assert found.keys() == CREDITS.keys()
    assert found["description"] == ["a" + '"' * 1998]


@pytest.mark.parametrize(
    ("xmp", "rating"),
    [
        (xmp_of('xmp:Rating="3"'), 3),
        (xmp_of('xmp:Rating="0"'), 0),
        (xmp_of("xap:Rating='-1'"), -1),
        (xmp_of(elements="<xmp:Rating>4.5</xmp:Rating>"), 4),
        (xmp_of('xmp:Rating="99"'), None),
        (xmp_of('xmp:RatingPercent="1" MicrosoftPhoto:Rating="1"'), None),
    ],
)
def test_a_rating_is_read_from_a_sidecar_and_from_a_photo(xmp, rating):
    assert in_sidecar(".xmp", xmp) == Recorded(rating=rating)
    assert render(saved(card(), xmp=xmp), PLAN).recorded.rating == rating


@pytest.mark.parametrize(
    ("in_exif", "in_xmp", "rating"), [(2, "", 2), (0xFFFF, "", -1), (2, 'xmp:Rating="5"', 5)]
)
def test_exifs_rating_counts_where_xmp_gives_none(in_exif, in_xmp, rating):
    photo = saved(card(), exif=exif_of({0x4746: in_exif}), xmp=xmp_of(in_xmp))
    assert render(photo, PLAN).recorded.rating == rating


def test_a_videos_xmp_gives_its_rating_and_its_posters_credits():
    xmp = XMP.replace(b"photoshop:City", b'xmp:Rating="4" photoshop:City')
    video = usual() + box(b"uuid", bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + xmp)
    beside = Recorded(credits=(("dc:title", "Sidecar"),))
    rendered = replace(renderer(video), beside=beside).posters(PLAN, len(video))
    assert rendered.recorded.rating == 4
    assert credits_of(rendered.renditions[0].data) == CREDITS | {"title": ["Sidecar"]}
