"""The repository's settings and people, their comment commands, and their answers to questions."""

from itertools import count

from kernel import facts
from kernel.cards import AnswerCard
from kernel.state import Question
from kernel.text import Text
from kernel.turn import Message
from pipeline import commands
from pipeline.comments.process import AskedQuestion, CommentPosted, Vet, Vetted
from pipeline.comments.questions import SayWhoAnswered
from pipeline.comments.records import Comment, IssueText, PostReply, React
from pipeline.places import Item, Repo, comments_stream
from pipeline.settings import BadSettings, FixSettings, Settings, TriageSettings
from tests.simulation.promises import Promise, require
from tests.simulation.world import Part

REPO = Repo(1, "acme/shop", 1)
ME, TEAM, STRANGER = "autoloop[bot]", ("maria", "will"), "sam"
WORDS = Text("words")
ISSUE_TEXT = IssueText(STRANGER, WORDS, WORDS)


class Conversation(Part):
    """Comments and questions. Other parts register look-ups for the stream at work on an item."""

    acts = ("answer", "answer", "answer", "demote", "spoil_settings")

    def __init__(self, world):
        super().__init__(world)
        self.writers, self.numbers, self.attendants = set(TEAM), count(1), []
        self.deliver = Settings().deliver
        self.fix = FixSettings(
            "coder",
            autonomy=world.pick("cautious", "balanced", "balanced"),
            cross_check=world.pick((), ("reviewer",)),
            max_rounds=3,
        )
        self.heard, self.places = set(), {}
        self._spoilt, self._cards, self._open, self._owed = None, {}, {}, set()
        performers = world.service.performers
        performers[Vet] = self._vet
        performers.update(dict.fromkeys((React, PostReply, SayWhoAnswered), self._respond))

    @property
    def settings(self):
        triage = TriageSettings("triager", ("bug",))
        return self._spoilt or Settings("on", self.deliver, triage, self.fix)

    def somebody(self):
        return STRANGER if self.world.chance(0.15) else self.world.pick(*TEAM)

    def new_item(self, author, is_pull):
        item = Item(REPO, next(self.numbers))
        self.places[item] = is_pull, author
        return item

    def comment(self, item, by, command):
        comment = Comment(item, next(self.numbers), by, int(self.world.now), *self.places[item])
        self.world.trace(self.world.now, f"{by} writes {comment.id} at #{item.number}", command)
        posted = CommentPosted(comment, (command,), issue=ISSUE_TEXT)
        self.world.webhook(Message(comments_stream(REPO.id), posted, f"comment/{comment.id}"))
        return comment

    def questions(self, item):
        return [card for card in self._open.values() if card.topic == item]

    def demote(self):
        self.world.trace(self.world.now, "will loses write access")
        self.writers.discard("will")
        self.world.after(self.world.within(20, 300), self.writers.add, "will")

    def spoil_settings(self):
        self._spoilt = self.world.pick(BadSettings("A typo."), Settings("off"))
        self.world.trace(self.world.now, "the settings become", self._spoilt)
        self.world.after(self.world.within(20, 300), setattr, self, "_spoilt", None)

    def answer(self):
        """Answer a question, at times too late, with no such option, or as someone who may not."""
        world = self.world
        numbers = list(self._open if world.chance(0.9) else self._cards)
        if numbers and not world.healed:
            stream, card, _ = self._cards[world.pick(*numbers)]
            choice = world.pick(0, 0, 0, 1, 1, 2, 7)
            if card.topic in self.places and world.chance(0.5):
                command = commands.AnswerCommand(world.pick(None, card.number), choice + 1, None)
                self.comment(card.topic, self.somebody(), command)
            else:
                known = world.chance(0.8)
                given = AnswerCard(card.number, "olga" if known else "a link", choice, None, known)
                world.submit(Message(stream, given))

    def witness(self, input, turn):
        match input:
            case CommentPosted(comment=comment):
                self._owed.add(comment.id)
            case Vetted(posted=posted):
                self.heard.add(posted.comment.id)
                if input.settings.mode != "on" or not input.writer:
                    self._owed.discard(posted.comment.id)
        for entry in turn.entries:
            match entry.fact:
                case facts.CardOpened(card=card) if isinstance(card.content, Question):
                    self._cards[card.number] = turn.stream, card, turn.now
                    self._open[card.number] = card
                case facts.CardResolved(card=card):
                    self._open.pop(card.number, None)
                case facts.CardAnswered(card=card, answer=answer):
                    first = self._open.pop(card.number, None)
                    require(first, Promise.KEPT, f"a second answer replaces that to Q{card.number}")
                    entitled = answer.by in (*TEAM, "olga") or not card.content.approval
                    require(entitled, Promise.CONSENT, f"{answer.by} approved Q{card.number}")

    def check_rest(self):
        require(not self._owed, Promise.KEPT, f"no response to the comments {sorted(self._owed)}")

    def _vet(self, vet):
        comment = vet.posted.comment
        yield
        writer, settings = comment.by in self.writers, self.settings
        yield
        asked = tuple(
            AskedQuestion(
                number, stream, card.content.audience, card.content.approval, number in self._open
            )
            for number, (stream, card, at) in self._cards.items()
            if card.topic == comment.item and at <= comment.at + 5
        )
        busy = tuple(filter(None, (lookup(comment.item) for lookup in self.attendants)))
        return Vetted(vet.posted, writer, settings, asked, busy)

    def _respond(self, effect):
        self.world.service.require_room()
        yield
        self._owed.discard(effect.comment.id)
        yield
