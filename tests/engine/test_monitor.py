from photodrop.engine import Monitor
from photodrop.model.events import PhotoChanged
from photodrop.model.photo import Photo


def test_a_subscriber_that_raises_costs_no_other_an_event(caplog):
    monitor, earlier, faulty, later = Monitor(), [], [], []

    def fail(event):
        faulty.append(event)
        raise ZeroDivisionError("injected")

    for subscriber in (earlier.append, fail, later.append):
        monitor.subscribe(subscriber)
    events = [PhotoChanged(None, Photo(name, 1, 1, 1)) for name in "abc"]
    for event in events:
        monitor.emit(event)
    assert earlier == faulty == later == events
    assert monitor.backlog == 3
    assert "injected" in caplog.text
