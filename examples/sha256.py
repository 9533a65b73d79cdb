"""The compression function of SHA-256, from FIPS 180-4."""

import hashlib

import reluc

MASK = 0xFFFFFFFF
PRIMES = [number for number in range(2, 312) if all(number % divisor for divisor in range(2, number))]
# The first 32 bits after the point in the cube roots and square roots of primes.
CONSTANTS = [int(prime ** (1 / 3) * 2**32) & MASK for prime in PRIMES]
START = sum((int(prime**0.5 * 2**32) & MASK) << 32 * (7 - place) for place, prime in enumerate(PRIMES[:8]))


def rotate(word, places):
    return (word >> places | word << 32 - places) & MASK


def split(number, count):
    return [number >> 32 * (count - 1 - place) & MASK for place in range(count)]


def compress(block: 512, state: 256, rounds=64):
    """One block of SHA-256. Blocks and states are numbers, with the first byte highest."""
    w = split(block, 16)
    while len(w) < rounds:
        small0 = rotate(w[-15], 7) ^ rotate(w[-15], 18) ^ w[-15] >> 3
        small1 = rotate(w[-2], 17) ^ rotate(w[-2], 19) ^ w[-2] >> 10
        w.append((w[-16] + small0 + w[-7] + small1) & MASK)
    a, b, c, d, e, f, g, h = before = split(state, 8)
    for constant, word in zip(CONSTANTS[:rounds], w, strict=False):
        choice, majority = g ^ e & (f ^ g), b ^ (a ^ b) & (b ^ c)
        first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + choice + constant + word
        second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + majority
        a, b, c, d, e, f, g, h = (first + second) & MASK, a, b, c, (d + first) & MASK, e, f, g
    after = [(old + new) & MASK for old, new in zip(before, (a, b, c, d, e, f, g, h), strict=True)]
    return {"digest": sum(word << 32 * (7 - place) for place, word in enumerate(after))}


if __name__ == "__main__":
    padded = int.from_bytes(b"abc\x80".ljust(63, b"\0") + bytes([24]))
    assert compress(padded, START)["digest"].to_bytes(32) == hashlib.sha256(b"abc").digest()
    print(reluc.trace(compress))
