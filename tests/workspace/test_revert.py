import pytest

from bot.workspace.git import Conflict


def merge_pull_request(repo, method, commits=3):
    """Returns the merge commit and the pull request's head. The base moves before and after."""
    repo.git("switch", "-c", "pull")
    own = [repo.commit({f"feature{n}": f"part {n}"}, "Same subject") for n in range(commits)]
    repo.git("switch", "main")
    repo.commit({"before": "stays"}, "Same subject")
    repo.git("switch", "pull")
    if commits > 1:
        repo.git("merge", "main")
    head = repo.head
    repo.git("switch", "main")
    match method:
        case "merge":
            repo.git("merge", "--no-ff", "pull")
        case "squash":
            repo.git("merge", "--squash", "pull")
            repo.commit_index("Same subject")
        case "rebase":
            repo.git("cherry-pick", *own)
    merge = repo.head
    repo.commit({"after": "stays too"})
    return merge, head


@pytest.mark.parametrize("commits", [1, 3])
@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
async def test_a_revert_takes_back_the_pull_request_and_nothing_else(
    origin, mirror, method, commits
):
    merge, head = merge_pull_request(origin, method, commits)

    sha = await mirror.revert(merge, head, origin.head, "--Revert it")

    assert await mirror.parents(sha) == (origin.head,)
    assert await mirror.changed_paths(origin.head, sha) == tuple(
        f"feature{n}" for n in range(commits)
    )
    assert await mirror.read_file(sha, "feature0") is None
    assert await mirror.revert(merge, head, origin.head, "--Revert it") == sha


async def test_a_commit_that_had_landed_earlier_is_not_reverted_with_a_rebase(origin, mirror):
    origin.git("switch", "-c", "pull")
    shared, own = origin.commit({"shared": "1"}), origin.commit({"own": "2"})
    origin.git("switch", "main")
    origin.git("cherry-pick", shared)
    for _ in range(10):
        origin.git("status")  # the repository's clock moves on
    origin.git("cherry-pick", own)

    sha = await mirror.revert(origin.head, own, origin.head, "Revert")

    assert await mirror.changed_paths(origin.head, sha) == ("own",)


async def test_the_one_below_in_a_stack_is_not_reverted_however_soon_both_landed(origin, mirror):
    origin.git("switch", "-c", "pull")
    below, own = origin.commit({"below": "1"}), origin.commit({"own": "2"})
    origin.git("switch", "main")
    origin.git("cherry-pick", below)
    origin.git("switch", "pull")
    origin.git("merge", "main")
    head = origin.head
    origin.git("switch", "main")
    origin.git("cherry-pick", own)

    sha = await mirror.revert(origin.head, head, origin.head, "Revert")

    assert await mirror.changed_paths(origin.head, sha) == ("own",)


async def test_a_revert_that_collides_names_the_file(origin, mirror):
    merge, head = merge_pull_request(origin, "squash")
    onto = origin.commit({"feature1": "built upon", ".gitattributes": "* merge=union"})
    with pytest.raises(Conflict, match=r"later commits changed: feature1\.$"):
        await mirror.revert(merge, head, onto, "Revert")


async def test_a_revert_that_makes_no_sense_is_refused(origin, mirror):
    start = origin.head
    merge, head = merge_pull_request(origin, "squash")
    reverted = await mirror.revert(merge, head, origin.head, "Revert")

    with pytest.raises(Conflict, match="nothing of it is left"):
        await mirror.revert(merge, head, reverted, "Revert")
    with pytest.raises(Conflict, match="no longer contains it"):
        await mirror.revert(merge, head, start, "Revert")
    with pytest.raises(Conflict, match="pushed straight"):
        await mirror.revert(head, head, head, "Revert")
