"""What an agent may do: one policy for every agent program. `bot.guard` looks at the disk for it.

It stops accidents. It is no security boundary, since any test that it allows can run anything.
"""
