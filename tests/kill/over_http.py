"""Events and answers sent to the API, each of which an agent must get once it is acknowledged."""

from itertools import count

RULE = {"name": "alerts", "when": {"source": "till", "types": ["alert"]}, "to": "reviewer"}


class OverHttp:
    def __init__(self, service, notes):
        self._service, self._notes, self._numbers = service, notes, count(1)
        self._key = service.cli("key", "create", "till").out.strip()
        self._events, self._answers = {}, []

    def add_work(self):
        name = f"event-{next(self._numbers)}-end"
        self._events[name] = self._send(name)["event"]

    def follow_up(self):
        for card in self._questions():
            words = f"answer-{next(self._numbers)}-end"
            self._request("POST", f"/v1/cards/{card['card']}/answer", {"text": words})
            self._answers.append(words)

    def unfinished(self):
        given = self._notes.read_text()
        unseen = [each for each in (*self._events, *self._answers) if each not in given]
        return unseen or [name for name in self._events if not self._has_run(name)]

    def check(self):
        for name, number in self._events.items():
            again = self._send(name)
            assert (again["event"], again["duplicate"]) == (number, True), f"{name} counts twice"
        return {
            "events acknowledged": len(self._events),
            "answers acknowledged": len(self._answers),
        }

    def _has_run(self, name):
        runs = self._request("GET", f"/v1/events/{self._events[name]}")["runs"]
        return [run["state"] for run in runs] == ["done"]

    def _send(self, name):
        return self._request("POST", "/v1/events", {"id": name, "type": "alert", "summary": name})

    def _questions(self):
        cards = self._request("GET", "/v1/cards")["cards"]
        return [card for card in cards if card["title"] == "Go on?"]

    def _request(self, method, path, body=None):
        return self._service.request(method, path, body, self._key)
