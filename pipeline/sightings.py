"""What happens on GitHub, on its way to being an event of the source `github`."""

from kernel.events import Event
from kernel.records import Record
from pipeline.places import Item, Repo

SOURCE = "github"


class Sighting(Record, tag="github.sighting"):
    """A webhook that some rule takes."""

    event: Event
    repo: Repo | None
    item: Item | None
    sha: str | None
    sender: str
    author: str | None
