"""The steps of filing by their names in the code, for tests that interfere with one.

Only this table has to follow when the code is moved or renamed.
"""

import pkgutil

STEPS = {
    "list the shot": "photodrop.inbox.books:members",
    "decide what stays": "photodrop.inbox.shots:why_it_stays",
    "open": "photodrop.inbox.mover:open_photo",
    "examine": "photodrop.inbox.clerk:examine",
    "order the companions": "photodrop.inbox.placing:Placer.in_order",
    "look for a duplicate": "photodrop.inbox.placing:Placer._twin_of",
    "look for a companion": "photodrop.inbox.books:earlier_filings",
    "apply the template": "photodrop.inbox.placing:stem_by_template",
    "record the plan": "photodrop.inbox.books:plan",
    "make the folder": "photodrop.inbox.library:Library._folder_for",
    "compare the readers": "photodrop.inbox.library:_require_readers",
    "copy": "photodrop.inbox.library:Library._copy",
    "rename": "photodrop.inbox.files:rename_new",
    "record the move": "photodrop.inbox.books:advance",
    "hand over the renditions": "photodrop.inbox.books:enter",
    "hide": "photodrop.inbox.removal:Removal.__init__",
    "forget the inbox's row": "photodrop.inbox.books:strike",
    "verify the library's copy": "photodrop.inbox.library:Library.secure",
    "unlink": "photodrop.inbox.removal:Removal._unlink_if_safe",
    "remove the emptied folder": "photodrop.inbox.emptied:Subfolders.remove_if_empty",
}


def before(step, name, action):
    """Have this process call `action` whenever it takes that step for a file with that name."""
    module, _, path = STEPS[step].partition(":")
    holder_name, _, attribute = path.rpartition(".")
    holder = pkgutil.resolve_name(f"{module}:{holder_name}")
    real = getattr(holder, attribute)

    def interfering(*arguments, **keywords):
        if name in repr([*arguments, *(getattr(each, "name", "") for each in arguments)]):
            action()
        return real(*arguments, **keywords)

    setattr(holder, attribute, interfering)
