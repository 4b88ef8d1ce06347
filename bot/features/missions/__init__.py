"""Missions: from an issue, or a local task, to a verified change."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, get_args

from bot.context.feature import Feature, Wiring, handle, join, prepare
from bot.features.missions import views
from pipeline.mission import steps, story
from pipeline.mission.briefs import CrossCheckBrief, MissionBrief
from pipeline.mission.process import MissionProcess
from pipeline.mission.replies import PostReviewReply
from pipeline.mission.requests import VetRequest

if TYPE_CHECKING:
    from bot.context.context import Context


def wire(context: Context) -> Wiring:
    from bot.features.missions import messages, review_replies, runs, webhooks
    from bot.features.missions.handlers import take_step

    anywhere = Wiring(
        handlers=dict.fromkeys(get_args(steps.AnyStep), partial(take_step, context)),
        run_preparers=prepare(MissionBrief, partial(runs.prepare_author, context))
        | prepare(CrossCheckBrief, partial(runs.prepare_cross_check, context)),
    )
    if (github := context.github) is None:
        return anywhere
    on_github = Wiring(
        handlers=handle(VetRequest, partial(webhooks.vet, context, github))
        | handle(steps.ShowMission, partial(messages.show, context.store, github))
        | handle(PostReviewReply, partial(review_replies.post_reply, context, github)),
        listeners=[webhooks.listen],
        stream_lookups=[lambda item: views.stream_at(context.store, item.subject)],
    )
    return join([anywhere, on_github])


FEATURE = Feature(
    processes={"mission": MissionProcess()},
    wire=wire,
    narrate=story.narrate,
    related=story.related,
    standing=views.standing,
    overview=views.overview,
)
