"""The manual's recipe for mergerfs, on a real pool."""

import re
from pathlib import Path

from tests.inbox.shelf import DAY, shot
from tests.mounting import Mounts
from tests.rig import Rig, wait_for

PAGE = Path(__file__).parents[2] / "docs/mergerfs.md"


def test_the_recipe_files_into_a_pool_and_finds_what_is_put_on_one_disk(
    rig: Rig, mounts: Mounts
) -> None:
    disks, pool = [rig.home / "one", rig.home / "two"], rig.home / "pool"
    for disk in disks:
        mounts.tmpfs(disk)
    mounts.mergerfs(":".join(map(str, disks)), pool, "allow_other,cache.files=off")
    (library := pool / "library").mkdir()
    (settings,) = re.findall(r"```toml\n(.*?)```", PAGE.read_text(), re.DOTALL)
    for folder in ("/srv/photos", "/var/lib", "/mnt"):
        settings = settings.replace(f'"{folder}', f'"{rig.home}')
    (config := rig.home / "pool.toml").write_text(settings)
    rig.folders = []
    daemon = rig.start(
        config=config,
        library__quiet_seconds=0,
        watch__settle_seconds=0,
        watch__blind_scan_seconds=1,
    )

    rig.add("a.jpg", shot(1))
    rig.add("b.jpg", shot(2))
    daemon.wait_for_metrics({"filings_total:filed": 2})
    rig.add("again.jpg", shot(1))
    daemon.wait_for_metrics({"filings_total:duplicate": 1, "trouble:blind_mount": 1})
    wait_for(lambda: not [*rig.drop.glob("*.jpg")], daemon.log_text)
    filed = {file.name: file.read_bytes() for file in (library / DAY).iterdir()}
    assert filed == {"a.jpg": shot(1), "b.jpg": shot(2)}

    (beneath := disks[1] / "library/2005").mkdir(parents=True)
    (beneath / "old.jpg").write_bytes(shot(3))
    for path in (f"{DAY}/a.jpg", f"{DAY}/b.jpg", "2005/old.jpg"):
        wait_for((pool / "renditions/thumb" / path).exists, daemon.log_text)
    daemon.stop()
