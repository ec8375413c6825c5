"""Makes the README's screenshot, of landscapes that it draws itself."""

import argparse
import io
import random
from pathlib import Path

from PIL import Image, ImageColor, ImageDraw, ImageFilter, ImageOps

from benchmarks.common import scratch_rig
from tests.page.browser import chromium, new_page, on_screen
from tests.rig import wait_for

WIDTH, HEIGHT = SIZE = 1200, 900
PALETTES = [  # zenith, horizon, sun, nearest hill
    ("#2b3a78", "#ffb37a", "#fff1c9", "#231733"),
    ("#3f8fd6", "#dff1f7", "#ffffff", "#12402f"),
    ("#59296e", "#ff8a65", "#ffe0a3", "#2a0f2e"),
    ("#0a1433", "#3d6296", "#f2f5ff", "#050a18"),
    ("#6db3c9", "#ffe6b8", "#fffbe8", "#8a3b1c"),
    ("#7f9fc9", "#ffd9d9", "#fff7f0", "#26355c"),
    ("#2a8c96", "#f4f0c3", "#ffffff", "#0b3038"),
]
FOLDERS = {"Alps": 148, "Coast road": 64, "Family": 212, "Iceland": 96, "Last Sunday": 85}


def wash(top, bottom, start, end):
    mask = Image.new("L", SIZE, 255)
    mask.paste(0, (0, 0, WIDTH, start))
    mask.paste(Image.linear_gradient("L").resize((WIDTH, end - start)), (0, start))
    return ImageOps.colorize(mask, top, bottom)


def mix(first, second, share):
    pairs = zip(ImageColor.getrgb(first), ImageColor.getrgb(second), strict=True)
    return tuple(round(a + (b - a) * share) for a, b in pairs)


def ridge(dice, level, height, roughness):
    """By midpoint displacement."""
    levels = [level + dice.uniform(-height, height) for _ in range(4)]
    for _ in range(7):
        height *= roughness
        for place in range(len(levels) - 1, 0, -1):
            middle = (levels[place - 1] + levels[place]) / 2
            levels.insert(place, middle + dice.uniform(-height, height))
    return [(WIDTH * place / (len(levels) - 1), y) for place, y in enumerate(levels)]


def landscape(seed):
    dice = random.Random(seed)
    zenith, horizon, sun, hill = PALETTES[seed * 3 % len(PALETTES)]
    picture = wash(zenith, horizon, 0, 520)
    centre = dice.uniform(200, 1000), dice.uniform(170, 330)
    for radius, strength, blur in [(170, 130, 80), (dice.uniform(36, 64), 255, 2)]:
        light = Image.new("L", SIZE)
        ImageDraw.Draw(light).circle(centre, radius, strength)
        picture.paste(sun, mask=light.filter(ImageFilter.GaussianBlur(blur)))

    has_lake, roughness = dice.random() < 0.45, dice.uniform(0.36, 0.56)
    for depth in range(1, 6):
        level, mask = 360 + depth * (48 if has_lake else 84), Image.new("L", SIZE)
        outline = ridge(dice, level, 130 - 16 * depth, roughness)
        ImageDraw.Draw(mask).polygon([*outline, SIZE, (0, HEIGHT)], 255)
        crest, mist = mix(horizon, hill, 0.12 + depth / 5.7), mix(horizon, hill, depth / 8)
        picture.paste(wash(crest, mist, level - 40, level + 240), mask=mask)
    if has_lake:
        mirrored = ImageOps.flip(picture.crop((0, 100, WIDTH, 620))).resize((WIDTH, HEIGHT - 620))
        water = Image.blend(mirrored, Image.new("RGB", mirrored.size, zenith), 0.3)
        picture.paste(water.filter(ImageFilter.BoxBlur((14, 1))), (0, 620))
    picture.save(encoded := io.BytesIO(), "JPEG", quality=90)
    return encoded.getvalue()


def stage_an_import(rig, pictures):
    """Stops the workers part of the way through the first screen of the last folder."""
    for folder in ["Alps", "Coast road"]:
        for number in range(FOLDERS[folder]):
            rig.add(f"{folder}/IMG_{2000 + number}.jpg")
    for number in range(13):
        rig.add(f"Last Sunday/IMG_{4100 + number}.jpg", pictures[number])
    daemon = rig.start(workers__min=2, workers__max=2)
    daemon.wait_until_done(FOLDERS["Alps"] + FOLDERS["Coast road"] + 13)
    daemon.api("pause", {})
    for folder, first in [("Family", 0), ("Iceland", 0), ("Last Sunday", 13)]:
        for number in range(first, FOLDERS[folder]):
            rig.add(f"{folder}/IMG_{4100 + number}.jpg", pictures[number % len(pictures)])
    wait_for(lambda: daemon.metrics()["backlog"] == sum(FOLDERS.values()) - 225)
    return daemon, daemon.freeze_workers(2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default="docs/page.webp")
    file = parser.parse_args().file
    with scratch_rig() as rig, chromium() as browser:
        daemon, workers = stage_an_import(rig, [landscape(seed) for seed in range(13)])
        page = new_page(browser, device_scale_factor=1.5, reduced_motion="reduce")
        with page.expect_response("**/api/viewing"):
            page.goto(f"{daemon.url}/?folder=Last Sunday")
        on_screen(page)
        daemon.api("resume", {})
        page.locator(".pictured").nth(12).wait_for()
        page.locator(".tile[data-look=busy]").nth(1).wait_for()
        page.locator("#folder-list li").nth(len(FOLDERS)).wait_for()
        Image.open(io.BytesIO(page.screenshot())).save(file, quality=90)
        for worker in workers:
            worker.resume()


if __name__ == "__main__":
    main()
