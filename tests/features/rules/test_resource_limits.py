"""A rule's run that passes a limit waits for a person, and the agent's other runs go on."""

from tests.features.rules.shop import rule


def test_a_run_that_fills_the_disk_is_not_retried_and_the_next_one_works(shop):
    shop.rules(rule(parallel=2), agents={"worker": shop.agent.settings | {"maxDisk": "4M"}})
    shop.agent.says("Filled.", "pathlib.Path('dump').write_bytes(b'x' * (16 << 20))")
    shop.agent.says("Fine.")

    [stopped] = shop.runs(shop.send(subject="one"))
    [other] = shop.runs(shop.send(subject="two"))

    [card] = shop.cards
    assert "wrote more than 4M to disk" in card["text"]
    assert card["options"] == ["Try again", "Give it up"]
    assert (stopped["attempts"], other["state"]) == (1, "done")
