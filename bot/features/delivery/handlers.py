"""Says which function handles each of a delivery's effects."""

from functools import partial

from bot.context.context import Context
from bot.context.feature import Wiring, handle, prepare
from bot.features.delivery import auto, conversations, merge_queue, runs, status
from bot.features.delivery.before_merge import BeforeMergeObserver
from bot.features.delivery.closed_issues import announce_fix, reopen_issues
from bot.features.delivery.failures import fetch_logs
from bot.features.delivery.merge import MergeHandlers
from bot.features.delivery.mission_checks import read_mission_checks
from bot.features.delivery.observer import Observer
from bot.features.delivery.rerun import rerun
from bot.features.delivery.restack import restack
from bot.features.delivery.revert import open_revert
from bot.features.delivery.review_requests import find_reviewer
from bot.features.delivery.target_reader import TargetObserver
from bot.features.delivery.webhooks import listen
from bot.github.client import GitHub
from pipeline.delivery import effects
from pipeline.delivery.auto.records import ReadRules
from pipeline.delivery.conversations import ResolveConversations
from pipeline.delivery.findings import ResolveFixed
from pipeline.delivery.notify import Notify
from pipeline.delivery.repair_messages import FetchLogs
from pipeline.delivery.rerun import Rerun
from pipeline.delivery.review import ReviewBrief
from pipeline.delivery.review_requests import FindReviewer
from pipeline.delivery.stacks import Restack
from pipeline.delivery.targets.effects import ObserveTarget, ShowTakenBack
from pipeline.mission.own_checks import ReadChecks
from pipeline.places import Item, deliveries_stream


def wire_github(context: Context, github: GitHub) -> Wiring:
    observer = Observer(context, github)
    merging = MergeHandlers(context, github, observer)

    def find_stream(item: Item) -> str | None:
        return deliveries_stream(item.repo.id) if observer.delivery_at(item) else None

    return Wiring(
        handlers=handle(effects.Observe, observer.observe)
        | handle(ObserveTarget, TargetObserver(context, github).observe)
        | handle(ShowTakenBack, partial(status.show_taken_back, context, github))
        | handle(effects.AnnounceFix, partial(announce_fix, github))
        | handle(effects.ReopenIssues, partial(reopen_issues, github))
        | handle(ReadRules, partial(auto.read_rules, github))
        | handle(effects.Advance, merging.advance)
        | handle(effects.Dequeue, merging.dequeue)
        | handle(effects.DequeueAgain, merging.dequeue)
        | handle(effects.WarnStillQueued, partial(merge_queue.warn_still_queued, github))
        | handle(effects.ShowStatus, partial(status.show_status, github, read=context.store.text))
        | handle(Notify, partial(status.notify, github))
        | handle(effects.ShowCheck, partial(status.show_check, github))
        | handle(Restack, partial(restack, github))
        | handle(Rerun, partial(rerun, github))
        | handle(FetchLogs, partial(fetch_logs, github))
        | handle(ReadChecks, partial(read_mission_checks, context, github, observer.delivery_at))
        | handle(effects.SetLabels, partial(status.set_labels, github))
        | handle(effects.PostReview, partial(runs.post_review, context, github))
        | handle(FindReviewer, partial(find_reviewer, BeforeMergeObserver(context), github))
        | handle(ResolveFixed, partial(conversations.resolve_fixed, github))
        | handle(ResolveConversations, partial(conversations.resolve, github))
        | handle(effects.OpenRevert, partial(open_revert, context, github)),
        run_preparers=prepare(ReviewBrief, partial(runs.prepare, context, github)),
        listeners=[partial(listen, github), partial(auto.listen, context.store)],
        stream_lookups=[find_stream],
    )
