"""What a printed generator carries with it.

A generator holds the source of `stream` and `neuron_logic`, and of the families' `circuits` and `machine`. So these
use only the standard library, and share one namespace with `ir.affine`, `ir.gadgets` and `ir.logic`.
"""
