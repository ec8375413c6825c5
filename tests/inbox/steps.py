"""The steps of filing by their names in the code, for tests that interfere with one.

Only this table has to follow when the code is moved or renamed.
"""

from tests.interference import before_call

STEPS = {
    "list the shot": "photodrop.engine:FilingCatalog.members",
    "decide what stays": "photodrop.inbox.filer:why_it_stays",
    "open": "photodrop.inbox.mover:open_photo",
    "examine": "photodrop.inbox.shot_filer:ShotFiler._examine",
    "order the companions": "photodrop.inbox.shot_filer:in_order",
    "look for a duplicate": "photodrop.inbox.index:CheckedIndex.twin_of",
    "look for a companion": "photodrop.engine:FilingCatalog.earlier_filings",
    "apply the template": "photodrop.model.filing:stem_by_template",
    "record the plan": "photodrop.engine:FilingCatalog.plan",
    "make the folder": "photodrop.inbox.library:Library._folder_for",
    "compare the readers": "photodrop.inbox.library:require_readers_kept",
    "copy": "photodrop.inbox.library:Library._copy",
    "rename": "photodrop.inbox.files:rename_new",
    "record the move": "photodrop.engine:FilingCatalog.advance",
    "hand over the renditions": "photodrop.engine:FilingCatalog.enter",
    "hide": "photodrop.inbox.removal:Removal.__init__",
    "forget the inbox's row": "photodrop.engine:FilingCatalog.leave_inbox",
    "verify the library's copy": "photodrop.inbox.library:Library.secure",
    "unlink": "photodrop.inbox.removal:Removal._unlink_if_safe",
    "remove the emptied folder": "photodrop.inbox.emptied:Subfolders.remove_if_empty",
}


def before(step, name, action):
    """Have this process call `action` whenever it takes that step for a file with that name."""
    before_call(STEPS[step], name, action)
