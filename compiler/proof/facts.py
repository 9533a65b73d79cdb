"""Moved."""

from reluc.proof.kernel.facts import scan as scan
