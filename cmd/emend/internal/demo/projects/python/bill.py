"""Splitting a bill between friends."""

from __future__ import annotations


def split(cents: int, people: int) -> list[int]:
    """Return what each person pays, as evenly as whole cents allow."""
    if people < 1:
        raise ValueError("someone has to pay")
    share = cents // people
    return [share] * people
