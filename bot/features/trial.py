"""`autoloop try`, which plugs in its own errand."""

from bot.features import Feature
from bot.trial.process import STREAM, TrialProcess

FEATURE = Feature(processes={STREAM: TrialProcess()})
