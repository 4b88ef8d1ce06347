"""How the status comment shows a repair."""

from bot.features.delivery.messages import status_comment
from pipeline.repairs import RepairEnded
from tests.pipeline.delivery.test_repair import RED, Repairing


def test_a_programs_output_stands_once_and_in_a_block_of_its_own():
    reason = "The set-up failed.\n\n```\n@everyone\n```"
    pull = Repairing().labelled(checks=RED).report(RepairEnded, "failed", reason=reason).observe()

    before, output, after = status_comment(pull.delivery, read=str).split("\n```\n")

    assert (output, "@everyone" in before + after) == ("@everyone", False)
