"""The permutation Keccak-f, from FIPS 202. It has 25 lanes of n bits, and SHA-3 uses n = 64."""

import hashlib

import reluc


def round_constants(n):
    register = 1
    while True:
        constant = 0
        for place in range(7):
            constant |= (register & 1) << (1 << place) - 1
            register = (register << 1 ^ (register >> 7) * 0x71) & 0xFF
        yield constant & (1 << n) - 1


def permute(state: 25 * n, n=8, rounds=None):  # noqa: F821
    """Keccak-f[25n], with lane x + 5y at bit n(x + 5y) of the state."""
    mask = (1 << n) - 1

    def rotate(lane, places):
        return (lane << places % n | lane >> n - places % n) & mask

    lanes = [state >> n * place & mask for place in range(25)]
    for _, constant in zip(range(rounds or 10 + 2 * n.bit_length()), round_constants(n), strict=False):
        parities = [lanes[x] ^ lanes[x + 5] ^ lanes[x + 10] ^ lanes[x + 15] ^ lanes[x + 20] for x in range(5)]
        changes = [parities[x - 1] ^ rotate(parities[(x + 1) % 5], 1) for x in range(5)]
        lanes = [lane ^ changes[place % 5] for place, lane in enumerate(lanes)]
        moved, x, y = lanes.copy(), 1, 0
        for step in range(1, 25):
            lane, x, y = lanes[x + 5 * y], y, (2 * x + 3 * y) % 5
            moved[x + 5 * y] = rotate(lane, step * (step + 1) // 2)
        rows = [moved[first : first + 5] for first in range(0, 25, 5)]
        lanes = [row[x] ^ ~row[(x + 1) % 5] & row[(x + 2) % 5] for row in rows for x in range(5)]
        lanes[0] ^= constant
    return sum(lane << n * place for place, lane in enumerate(lanes))


if __name__ == "__main__":
    padded = int.from_bytes(b"abc\x06".ljust(135, b"\0") + b"\x80", "little")
    assert permute(padded, 64).to_bytes(200, "little")[:32] == hashlib.sha3_256(b"abc").digest()
    print(reluc.trace(permute))
