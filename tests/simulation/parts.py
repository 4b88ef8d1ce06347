"""What a world is made of. Each part finds the ones before it under these names."""

from tests.simulation.agents import Agents
from tests.simulation.conversation import Conversation
from tests.simulation.delivery.actions import GitHubWithActions, HostWithActions
from tests.simulation.delivery.auditor import Auditor
from tests.simulation.delivery.auto import Auto
from tests.simulation.delivery.dependencies import Dependencies
from tests.simulation.delivery.github import GitHub
from tests.simulation.delivery.holds import BusyHolds, Holds
from tests.simulation.delivery.host import Host
from tests.simulation.delivery.inspector import Inspector
from tests.simulation.delivery.people import PatientPeople, People, ShippingPeople
from tests.simulation.delivery.repairs import RepairAuditor, Repairs, UnaskedRepairs
from tests.simulation.delivery.site import Site
from tests.simulation.delivery.stacks import BusyStacks, Stacks, StacksUnderRepair
from tests.simulation.missions import Missions
from tests.simulation.rules import Rules
from tests.simulation.runs import Runs
from tests.simulation.triage import Triage
from tests.simulation.world import World

STEPS_A_SEED = 2500

CORE = {"runs": Runs, "agents": Agents, "conversation": Conversation}
DELIVERY = {
    "github": GitHub,
    "site": Site,
    "people": People,
    "holds": Holds,
    "stacks": Stacks,
    "dependencies": Dependencies,
    "host": Host,
    "auditor": Auditor,
    "inspector": Inspector,
}
TARGETS = DELIVERY | {"people": ShippingPeople}
REPAIRS = DELIVERY | {
    "github": GitHubWithActions,
    "host": HostWithActions,
    "auditor": RepairAuditor,
    "repairs": Repairs,
}
STACKED_REPAIRS = REPAIRS | {
    "people": PatientPeople,
    "stacks": StacksUnderRepair,
    "repairs": UnaskedRepairs,
}
AUTO = DELIVERY | {"auto": Auto}
LINE = DELIVERY | {"holds": BusyHolds, "stacks": BusyStacks}
ISSUES = {"triage": Triage, "missions": Missions}
RULES = {"rules": Rules}
MIXES = (
    DELIVERY,
    LINE,
    ISSUES,
    RULES,
    REPAIRS,
    AUTO,
    TARGETS,
    STACKED_REPAIRS,
    DELIVERY | ISSUES | RULES,
)


def world_of(seed, trace=None):
    return World(seed, CORE | MIXES[seed % len(MIXES)], trace)
