"""Renditions that only some photos get."""

import io
import json
import re
from pathlib import Path

import pytest
from PIL import Image, ImageChops

from tests.drawings import drawing
from tests.inbox.shelf import shot, sidecar
from tests.pictures import card, dng, saved
from tests.rig import all_sizes, files_in, identities, wait_for

RECIPES = Path(__file__).parents[2] / "docs/recipes.md"
STARRED = {"renditions__best__size": 64, "renditions__best__min_rating": 3}


def stars(rating):
    return sidecar({"xmp:Rating": rating})


def rated(seed, rating):
    return saved(drawing(seed, (96, 64)), xmp=stars(rating))


def best(rig):
    return {file.removeprefix("best/") for file in rig.renditions() if file.startswith("best/")}


def test_the_rating_is_a_sidecars_or_else_the_files(rig):
    files = {
        "own.jpg": rated(1, 3),
        "low.jpg": rated(2, 2),
        "raised.jpg": rated(3, 1),
        "raised.xmp": stars(5),
        "rejected.jpg": rated(4, 5),
        "rejected.jpg.xmp": stars(-1),
        "silent.jpg": rated(5, 4),
        "silent.xmp": sidecar({}),
        "unrated.jpg": shot(6),
    }
    for name, data in files.items():
        rig.add(name, data)
    rig.once(**STARRED)
    assert best(rig) == {"own.jpg", "raised.jpg", "silent.jpg"}
    rig.once(**STARRED | {"renditions__best__min_rating": 0})
    assert best(rig) == {name for name in files if name.endswith(".jpg")} - {"rejected.jpg"}


@pytest.mark.parametrize("name", ["a.xmp", "a.jpg.xmp"])
def test_the_rendition_follows_a_sidecar_and_the_others_are_not_redone(rig, name):
    rig.add("a.jpg", shot())
    daemon = rig.start(**STARRED)
    daemon.wait_until_done(1)
    others = identities(rig.out / "high"), identities(rig.out / "thumb")
    for rating, has_it in ((4, True), (2, False), (5, True), (None, False)):
        if rating is None:
            (rig.drop / name).unlink()
        else:
            rig.add(name, stars(rating))
        rig.wait_for_files(all_sizes("a.jpg") | ({"best/a.jpg"} if has_it else set()))
    assert (identities(rig.out / "high"), identities(rig.out / "thumb")) == others


def test_the_rendition_follows_a_photo_into_its_folder_and_out(rig):
    rig.add("clients/a/1.jpg", seed=1)
    rig.add("clients/b/2.jpg", seed=2)
    daemon = rig.start(renditions__best__size=64, renditions__best__only='["/clients/a"]')
    daemon.wait_until_done(2)
    assert best(rig) == {"clients/a/1.jpg"}
    assert daemon.ask("/renditions/best/clients/b/2.jpg").status == 404
    (rig.drop / "clients/a/1.jpg").rename(rig.drop / "clients/b/1.jpg")
    (rig.drop / "clients/b/2.jpg").rename(rig.drop / "clients/a/2.jpg")
    wait_for(lambda: best(rig) == {"clients/a/2.jpg"}, rig.renditions)


def test_the_recipe_takes_a_card_to_a_clients_proofs(rig):
    section = RECIPES.read_text().partition("## Proofs for a client")[2]
    settings, command = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    (config := rig.home / "studio.toml").write_text(settings.replace("/srv/studio", str(rig.home)))
    (rig.home / "library").mkdir()
    for client, number, rating in (("a", 1, 4), ("a", 2, 1), ("a", 3, -1), ("b", 4, 5)):
        stem = f"{client}/DCIM/100CANON/IMG_{number}"
        rig.add(f"{stem}.DNG", dng(card((288, 192 + 2 * number))))
        rig.add(f"{stem}.JPG", saved(Image.new("RGB", (1800, 1200), (60 * number, 90, 90))))
        rig.add(f"{stem}.xmp", sidecar({"xmp:Rating": rating, "photoshop:Credit": "The Studio"}))
    (rig.drop).rename(rig.home / "inbox")
    rig.folders = []
    rig.once(config=config, library__quiet_seconds=0)

    _, *arguments = command.replace("/srv/studio", str(rig.home)).split()
    ran = rig.command(*arguments, "--json")
    assert (ran.returncode, json.loads(ran.stdout)["exported"]) == (0, 1), ran.stderr
    ((name, data),) = files_in(rig.home / "proofs-a").items()
    proof = Image.open(io.BytesIO(data))
    assert (Path(name).name, proof.size) == ("IMG_1.JPG", (1600, 1067))
    assert b"The Studio" in proof.info["xmp"]
    unmarked = Image.new("RGB", proof.size, proof.getpixel((0, 0)))
    assert max(high for _, high in ImageChops.difference(proof, unmarked).getextrema()) > 50
    assert len(files_in(rig.home / "library/a")) == 9
    assert len(files_in(rig.home / "renditions/proof")) == 1


def test_reject_flags_count_and_a_pairs_jpeg_has_the_stars_of_its_raw(rig):
    for seed, flag in enumerate([{"xmpDM:pick": -1}, {"digiKam:PickLabel": 1}]):
        rig.add(f"{seed}.jpg", seed=seed)
        rig.add(f"{seed}.xmp", sidecar({"xmp:Rating": 5} | flag))
    rig.add("pair.jpg", seed=3)
    rig.add("pair.dng", dng(card((288, 192))))
    rig.add("pair.dng.xmp", stars(5))
    rig.once(**STARRED, watch__pairs="jpeg")
    assert best(rig) == {"pair.jpg"}
