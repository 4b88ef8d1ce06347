"""Short histories that hold given kinds of fact: from the simulation, or else made up."""

import dataclasses
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import count
from types import UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

from bot.app.store import whole_logic
from bot.store.codec import decode, encode
from bot.store.projection import Logged
from kernel.loop import initial_state
from kernel.records import RECORDS, Record
from kernel.turn import evolve
from pipeline.places import Item, Repo
from tests.compat.surface import required_fields
from tests.simulation.conversation import REPO
from tests.simulation.parts import STEPS_A_SEED, world_of
from tests.simulation.world import Part

SEEDS = 64
NUMBERS_FOR_A_SEED = 100_000
LOGIC = whole_logic()
SHARED_FIELDS = {"number", "run", "thread", "target", "rule"}


@dataclass(frozen=True)
class Step:
    stream: str
    subject: str
    event: int
    input: str
    at: float
    tag: str
    data: str
    origin: str = "the simulation"

    @property
    def fact(self):
        return decode(self.data)

    @property
    def digests(self):
        return re.findall(r'"digest":"([^"]*)"', self.data)


def find_histories(tags, streams, first_number):
    """Each has a stream that is not among `streams`, and numbers from `first_number` on."""
    starts = range(first_number, first_number + SEEDS * NUMBERS_FOR_A_SEED, NUMBERS_FOR_A_SEED)
    stories = [story for seed, start in enumerate(starts) for story in _simulate(seed, start)]
    repos, events = count(len(streams) + 2), count(starts.stop)
    wanted, taken = set(tags), set(streams)
    options = {tag: _leading_to(tag, stories) for tag in tags}
    options |= {
        tag: _made_up(tag, stories, next(events)) for tag in sorted(tags) if not options[tag]
    }
    used = set()
    # The longest first, since they hold most other kinds too.
    for tag in sorted(tags, key=lambda tag: (-len(options[tag][0]), tag)):
        for history in options[tag] if tag in wanted else ():
            if used.isdisjoint(step.event for step in history) and _replays(history):
                used.update(step.event for step in history)
                wanted -= {step.tag for step in history}
                history = _in_repository(history, id := next(repos))
                if history[0].stream in taken:
                    history = [replace(step, stream=f"{step.stream}/{id}") for step in history]
                taken.add(history[0].stream)
                yield history
                break
    assert not wanted, f"No history replays with {sorted(wanted)}. Have the simulation reach them."


def _simulate(seed, first_number):
    """The facts of each subject in each stream: alone, and among those of the stream itself."""
    stories, among_shared, world = defaultdict(list), {}, world_of(seed)

    class Recorder(Part):
        def witness(self, input, turn):
            for entry in turn.entries:
                place = turn.stream, entry.subject
                cause = turn.event, input.tag, round(turn.now, 3)
                step = Step(*place, *cause, entry.fact.tag, encode(entry.fact))
                shared = stories.get((turn.stream, turn.stream), [])
                among_shared.setdefault(place, list(shared))
                for (stream, subject), story in among_shared.items():
                    if stream == turn.stream and entry.subject in (subject, stream):
                        story.append(step)
                stories[place].append(step)

    world.store._numbers = (first_number,) * 3
    world.parts.append(Recorder(world))
    world.run(STEPS_A_SEED)
    longer = (story for place, story in among_shared.items() if story != stories[place])
    return [*stories.values(), *longer]


def _leading_to(tag, stories):
    """The shortest first. Each ends with a whole turn."""
    ends = ((story, next((s.event for s in story if s.tag == tag), None)) for story in stories)
    whole = [[s for s in story if s.event <= end] for story, end in ends if end]
    # An issue can have one mission after another, and the last of them may do.
    fresh = [it[at:] for it in whole for at in range(1, len(it)) if it[at].tag == "mission.started"]
    return sorted((it for it in (*whole, *fresh) if any(s.tag == tag for s in it)), key=len)


def _made_up(tag, stories, event):
    """The fact is made from its fields' types, and follows the start of a story of its feature."""
    kind, family = RECORDS[tag], tag.partition(".")[0]
    kin = [story[:8] for story in stories if any(s.tag.startswith(family) for s in story[:8])]
    beside = (name for name, it in LOGIC.processes.items() if it.__module__ == kind.__module__)
    stream = next(beside, family)
    starts = [[]] if stream in LOGIC.processes and not kin else kin[:100]
    starts = starts or [story[:8] for story in stories[:100]]
    siblings = [other for other, each in RECORDS.items() if each.__module__ == kind.__module__]
    starts += [story for other in siblings for story in _leading_to(other, stories)]
    options = []
    for start in starts:
        last = start[-1] if start else Step(stream, stream, 0, "", stories[0][0].at, "", "")
        known = {name: value for step in start for name, value in vars(step.fact).items()}
        known = {name: known[name] for name in known.keys() & SHARED_FIELDS}
        fields = {each.name for each in dataclasses.fields(kind)}
        fact = replace(_example(kind), **{name: known[name] for name in fields & known.keys()})
        made = replace(last, event=event, input="made.up", tag=tag, data=encode(fact))
        options.append([*start, replace(made, origin="the types of its fields")])
    return options


def _example(hint):
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Literal:
        return parts[0]
    if origin in (Union, UnionType):
        return _example(parts[0])
    if origin is tuple:
        return tuple(_example(part) for part in parts if part is not ...)
    if origin is dict:
        return {_example(parts[0]): _example(parts[1])}
    if hint is Repo or issubclass(Item, hint):
        return REPO if hint is Repo else Item(REPO, 1)
    if issubclass(hint, Record):
        hints = get_type_hints(hint)
        return hint(**{each.name: _example(hints[each.name]) for each in required_fields(hint)})
    return {str: "sample", int: 1, float: 1_900_000_000.0, bool: True}[hint]


def _replays(history):
    process = LOGIC.process_of(history[0].stream)
    state = initial_state(process)
    try:
        for step in history:
            state = evolve(process, state, step.fact)
            logged = Logged(1, step.stream, step.subject, step.event, step.at, step.fact)
            for projection in LOGIC.projections:
                list(projection.project(logged, state))
    except (LookupError, AttributeError, AssertionError):
        return False  # It depends on another subject's facts.
    return True


def _in_repository(history, id):
    """Every seed has the same repository, and one database can't hold two pasts of it."""

    def moved(text):
        text = text.replace(encode(REPO), encode(replace(REPO, id=id, name=f"{REPO.name}{id}")))
        return re.sub(rf"(?<![\w.]){REPO.id}(?=#)|(?<=[a-z]/){REPO.id}$", str(id), text)

    return [
        replace(step, stream=moved(step.stream), subject=moved(step.subject), data=moved(step.data))
        for step in history
    ]
