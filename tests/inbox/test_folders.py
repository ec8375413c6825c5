"""The inbox's own folders: which of them stay, and how deep they can go."""

from tests.inbox.shelf import shot


def test_each_persons_upload_folder_stays_when_it_has_been_emptied(rig, shelf):
    shelf.add({"dad/a.jpg": shot(1), "mum/DCIM/100/b.jpg": shot(2)})
    for _ in range(2):  # a start looks for emptied folders too
        rig.once()
        assert shelf.left_in_inbox() == {"dad", "mum"}
