"""Turns what people type on GitHub into inputs: commands, and a reporter's answers."""

from collections.abc import Iterator
from dataclasses import replace

from bot.github import comments, models
from bot.github.client import GitHub
from bot.github.comments import Posted
from bot.github.defuse import defuse_line
from bot.github.issue_text import freeze
from bot.github.repo_settings import forget_absence
from bot.github.webhooks import Hook
from bot.store import queries
from bot.store.store import Store
from kernel.facts import CardAnswered
from kernel.state import Question
from kernel.text import TextBuffer
from kernel.turn import Message
from pipeline.commands import UnclearCommand, definition_of, own_words, parse_commands
from pipeline.comments.mentions import addressed, addresses_app
from pipeline.comments.process import AskedQuestion, CommentPosted
from pipeline.comments.records import Comment
from pipeline.places import Item, comments_stream

_CLOCKS_MAY_DIFFER = 5


def listen(store: Store, github: GitHub, hook: Hook, texts: TextBuffer) -> Iterator[Message]:
    payload = hook.payload
    for repository in filter(None, (payload.repository, *payload.repositories_added)):
        if repository.full_name.endswith("/.github"):
            forget_absence(github, repository.full_name.partition("/")[0])
    item, place, written = hook.item, payload.issue or payload.pull_request, _posted_in(hook)
    if not (item and place and written):
        return
    app = github.known_login
    if hook.polled:
        yield from _messages_for(store, item, place, written, texts, polled=True, app=app)
    elif payload.action != "edited":
        as_written = replace(written, edited=False)
        yield from _messages_for(store, item, place, as_written, texts, polled=False, app=app)
    elif _adds_a_command(written.body, payload.changes, texts):
        edited = replace(written, edited=True)
        for message in _messages_for(store, item, place, edited, texts, polled=False):
            yield Message(message.stream, message.input, f"{message.key}/edited")


def comment_messages(
    store: Store,
    item: Item,
    issue: models.Issue,
    written: models.IssueComment,
    texts: TextBuffer,
    polled: bool = False,
) -> Iterator[Message]:
    """Yield the input for a comment. Its key is the same by webhook and by polling, so it counts
    once.
    """
    return _messages_for(store, item, issue, comments.from_comment(written), texts, polled)


def _messages_for(
    store: Store,
    item: Item,
    place: models.Posting,
    written: Posted,
    texts: TextBuffer,
    polled: bool,
    app: str | None = None,
) -> Iterator[Message]:
    if written.user.is_bot:
        return
    issue = place if isinstance(place, models.Issue) else None
    comment = Comment(
        item=item,
        id=written.id,
        by=written.user.login,
        at=written.at,
        on_pull_request=issue is None or issue.pull_request is not None,
        reporter=place.user.login,
        kind=written.kind,
        node_id=written.node_id,
        drafted_at=written.drafted_at,
        commit=written.commit,
    )
    may_be_an_answer = written.kind == "comment" and comment.by == comment.reporter
    if commands := parse_commands(written.body, texts):
        understood = (command for command in commands if not isinstance(command, UnclearCommand))
        reads_issue = any(definition_of(command).reads_issue for command in understood)
        posted = CommentPosted(
            comment,
            commands,
            edited=written.edited,
            issue=freeze(issue, texts, polled) if issue and reads_issue else None,
            may_be_edited=polled and written.kind != "comment",
        )
    elif (
        may_be_an_answer and (words := own_words(written.body)) and _awaits_reporter(store, comment)
    ):
        posted = CommentPosted(comment, (), texts.put(words))
    elif not written.edited and _may_address(written.body, app):
        posted = CommentPosted(
            comment,
            commands=(),
            may_be_edited=polled and written.kind != "comment",
            mention=texts.put(own_words(written.body)),
        )
    else:
        return
    yield Message(comments_stream(item.repo.id), posted, f"comment/{comment.key}")


def _may_address(body: str, app: str | None) -> bool:
    """Return whether the comment addresses the App, or anybody while its name is not known."""
    return addresses_app(body, app) if app else bool(addressed(body))


def _posted_in(hook: Hook) -> Posted | None:
    comment, review = hook.payload.comment, hook.payload.review
    if hook.payload.action not in ("created", "submitted", "edited"):
        return None
    if hook.event == "issue_comment" and comment:
        return comments.from_comment(comment)
    if hook.event == "pull_request_review_comment" and comment:
        return comments.from_line_comment(comment, submitted_at=comment.updated_at)
    if hook.event == "pull_request_review" and review and review.submitted_at:
        return comments.from_review(review)
    return None


def _adds_a_command(body: str, changes: dict[str, object] | None, texts: TextBuffer) -> bool:
    match changes:
        case {"body": {"from": str(before)}}:
            return not set(parse_commands(body, texts)) <= set(parse_commands(before, texts))
    return False


def _awaits_reporter(store: Store, comment: Comment) -> bool:
    asked = questions_before(store, comment)
    return any(question.open and question.audience == "reporter" for question in asked)


def questions_before(store: Store, comment: Comment) -> tuple[AskedQuestion, ...]:
    """Return the questions asked before the comment. A late comment can't answer newer ones."""
    return tuple(
        AskedQuestion(
            card=stored.card.number,
            stream=stored.stream,
            audience=question.audience,
            approval=question.approval,
            open=stored.open,
            answered_by=answerer(stored),
        )
        for stored in queries.questions_about(store, comment.item.subject)
        if isinstance(question := stored.card.content, Question)
        and stored.opened_at <= comment.at + _CLOCKS_MAY_DIFFER
    )


def answerer(stored: queries.StoredCard | None) -> str | None:
    if stored and isinstance(stored.closing, CardAnswered):
        return defuse_line(stored.closing.answer.by, 100)
    return None
