"""Brings the compatibility fixtures up to date."""

from tests.compat.database import add_missing_samples
from tests.compat.surface import RECORDED, surface

before, now = set(RECORDED.read_text().splitlines()) if RECORDED.exists() else set(), surface()
RECORDED.write_text("".join(f"{line}\n" for line in sorted(now)))
for line in sorted(before - now):
    print(f"No longer promised: {line}")
print(f"Promises added: {len(now - before)}. Kinds of fact added: {len(add_missing_samples())}.")
