"""Moved."""

from reluc.proof.search.sweeping import Sweeper as Sweeper
