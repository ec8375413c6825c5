"""The supervisor's steps with one photo, by their names in the code.

Only this table has to follow when the code is moved or renamed.
"""

STEPS = {
    "reconcile": "photodrop.engine.reconciler:Reconciler._note_present",
    "request": "photodrop.engine.workers:Workers.assign",
    "publish": "photodrop.engine.publisher:Publisher.publish",
    "write": "photodrop.store.output:OutputFolder.write",
    "mark": "photodrop.store.mark:Mark.of",
    "adopt": "photodrop.engine.publisher:Publisher.adopt",
    "record the sync": "photodrop.engine.writer:CatalogWriter._end_job",
    "remove": "photodrop.store.output:OutputFolder.remove",
    "apply the policy": "photodrop.model.transitions:_policy_changed",
    "audit": "photodrop.engine.writer:CatalogWriter.check_renditions",
}
