"""The trusted part of a proof from a certificate, in reading order.

shape, facts, equations     which certificates are well formed, and what their records have shown so far
admission                   the replay: one record after another, each by its rule
algebra                     the rules LINEAR, DIGITS and ABSORB
listing                     the rule WINDOW, case by case
diagrams, wide_windows      the rule WINDOW, on decision diagrams
cases, words                the rules of `reluc.ir.word_rules`
matching                    the network's rows against the equations
cuts, miter, solver         the certificate's circuit against the source
"""
