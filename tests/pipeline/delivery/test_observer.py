"""Which reads the observer makes, and which phase comes of them."""

from dataclasses import replace

import pytest

from pipeline.delivery.deploy_observation import AfterMerge
from pipeline.delivery.facts import Push
from pipeline.delivery.observation import (
    MergedPhase,
    NewlyMergedPhase,
    OpenPhase,
    PullEvent,
    Unread,
)
from pipeline.delivery.observer import EventsLag, observe_delivery, observe_shadow
from pipeline.settings import Settings
from tests.pipeline.delivery.builders import (
    HEAD,
    LABELLED,
    ME,
    MERGE_SHA,
    a_before_merge,
    a_delivery,
    a_merged_delivery,
    a_pull,
    an_observation,
)

MERGED, CLOSED = a_pull(open=False, merge_sha=MERGE_SHA), a_pull(open=False)
QUEUED = LABELLED, PullEvent(2, "added_to_merge_queue", ME, 50)
OFF, SHADOW = Settings(mode="off"), Settings(mode="shadow")


class Reader:
    """Notes which reads are made. Everybody has write access."""

    def __init__(self, before=None):
        self.reads, self.before = [], before or a_before_merge()

    def _read(self, name, result):
        self.reads.append(name)
        return result

    async def read_facts(self, tags, last):
        return self._read("facts", [])

    async def read_events(self):
        return self._read("events", ())

    async def predates_activation(self, request):
        return self._read("activation", False)

    async def read_posted_stop(self, delivery):
        return self._read("comments", None)

    async def read_before_merge(self, settings, delivery):
        return self._read("before", self.before)

    async def read_merge(self, settings, delivery):
        return self._read("after", AfterMerge())

    async def read_writers(self, people, apps):
        return self._read("writers", tuple(sorted(people)))


@pytest.mark.parametrize(
    ("delivery", "fields", "phase", "reads"),
    [
        (None, {}, Unread, "facts activation"),
        (a_delivery(), {"settings": OFF}, Unread, ""),
        (a_delivery(), {}, OpenPhase, "before writers"),
        (a_delivery(bound=None), {}, OpenPhase, "facts before writers"),
        (a_delivery(), {"events": QUEUED}, OpenPhase, "comments before writers"),
        (a_delivery(), {"pull": CLOSED}, Unread, "writers"),
        (a_delivery(), {"pull": MERGED}, MergedPhase, "after writers"),
        (a_merged_delivery(), {"pull": MERGED, "events": ()}, MergedPhase, "after writers"),
        (a_merged_delivery(), {"events": ()}, Unread, "writers"),
    ],
)
async def test_a_delivery_reads_only_what_can_be_judged(delivery, fields, phase, reads):
    reader = Reader()
    observation = await observe_delivery(reader, an_observation(**fields), delivery)

    assert (type(observation.phase), reader.reads) == (phase, reads.split())


@pytest.mark.parametrize(
    ("delivery", "fields", "phase", "reads"),
    [
        (a_delivery(), {"settings": OFF}, Unread, ""),
        (a_delivery(), {}, OpenPhase, "before events writers"),
        (a_delivery(), {"pull": CLOSED}, Unread, ""),
        (a_delivery(), {"pull": MERGED}, NewlyMergedPhase, "before events writers after"),
        (a_merged_delivery(), {"pull": MERGED}, MergedPhase, "after"),
    ],
)
async def test_shadow_mode_reads_only_what_can_be_judged(delivery, fields, phase, reads):
    reader, begun = Reader(), replace(an_observation(settings=SHADOW), **fields)
    observation = await observe_shadow(reader, begun, delivery, review_wanted=False)

    assert (type(observation.phase), reader.reads) == (phase, reads.split())


async def test_a_label_that_the_events_do_not_show_is_read_again():
    with pytest.raises(EventsLag):
        await observe_delivery(Reader(), an_observation(events=()), None)


async def test_a_label_is_early_while_the_repository_is_off():
    observation = await observe_delivery(Reader(), an_observation(settings=OFF), None)

    assert observation.early_label == LABELLED


@pytest.mark.parametrize(("head", "people"), [(HEAD, "ann bob"), ("d" * 40, "ann bob eve")])
async def test_the_access_of_pushers_is_read_only_once_the_head_has_moved(head, people):
    before = a_before_merge(opinions={"bob": "APPROVED"}, pushes=(Push(HEAD, head, "eve", 50),))
    observation = await observe_delivery(
        Reader(before), an_observation(pull=a_pull(head=head)), a_delivery()
    )

    assert observation.writers == tuple(people.split())
