"""The reasons that a draft gives for equations on words. `reluc.ir.draft` has the encoding and the other rules.

CASES    Follow current equations from the witnesses, the terms and a claim's target down to the leaves. Each variable
         passed is then a linear form in the leaves, once the sign of each neuron's form is known, and the value of
         each witness that is a leaf; where bounds leave one open, both cases are taken. Bounds come from interval
         arithmetic, after subtracting a multiple of one inequality that holds in the case. In every case that they do
         not rule out, they give the claim and the range.

The other rules work on polynomials in the circuit's nodes. A variable may have a *meaning*: it is the number whose low
digits are some BIT nodes. A form is *spelt* by putting meanings for the variables that have one, equations for other
linear variables, and a product for each *gate*: a neuron whose first term is a node, each value of which decides its
sign by interval arithmetic. A number that a rule needs is given as a leaf whose range is that one value.

WORD     The leaves are a cell, a count m and a variable V, which spells the cell's result modulo 2^m; or the rest of
         that result, if earlier records have taken its lower digits. V then means those m digits, and where its range
         decides a digit, or ties it to a lower one, that holds from here on. LESS is the sign of the difference, with
         unnamed digits below it. For DIVIDE by the constant m, V spells the dividend, exactly or modulo m. The record
         defines a variable that nothing reads.
SPLIT    The leaves are Y, which has a meaning, R, and a divisor d: a power of two, or that of Y's DIVIDE. R lies in
         [0, d), and linear substitution makes Y equal to R + d·form. So R and the target mean the remainder and the
         quotient, and the target has the quotient's range. A claim's target must be that quotient.
PRODUCT  The form spells the product of the two leaves, so it has the range of a product, or of a square.
MEANING  A claim on a BIT node or a PACK node, whose form spells it. For TABLE, equations lead from the form down to the
         index, and give the entry on each of its values. For EQUAL, the leaf is a size that cuts the words into slices,
         and the claim is max(0, 1 - the distances between them). A distance is two neurons whose forms spell the
         difference and its negation, or one variable that spells either and is never negative.
"""

from typing import Final

CASES: Final = 8
WORD: Final = 9
SPLIT: Final = 10
PRODUCT: Final = 11
MEANING: Final = 12
