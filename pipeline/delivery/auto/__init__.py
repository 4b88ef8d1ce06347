"""The rules of `deliver.auto`, which ask for a delivery in a writer's place.

A rule's request vouches for no commit. `observer` reads the evidence afresh with every observation,
and `conditions` judges all of it again, from the first push of the branch on. So the observation
that a merge rests on has itself shown that the rule holds for the head that the merge pins.

`requests` starts and ends such deliveries. `process` keeps up with the settings, and switches a
rule off when its delivery goes wrong.
`version_steps` reads what Dependabot and Renovate say that they have updated.
"""
