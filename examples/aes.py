"""AES-128, from FIPS 197."""

import reluc


def double(byte):
    """The product with x in the field of 256 elements."""
    carry = byte >> 7
    return byte << 1 & 0xFF ^ carry * 0x1B


def make_s_box():
    powers = [1]
    for _ in range(254):
        powers.append(double(powers[-1]) ^ powers[-1])
    inverses = {0: 0} | {power: powers[-at] for at, power in enumerate(powers)}
    spread = (b ^ b << 1 ^ b << 2 ^ b << 3 ^ b << 4 for b in map(inverses.get, range(256)))
    return [(wide ^ wide >> 8) & 0xFF ^ 0x63 for wide in spread]


S_BOX = make_s_box()


def split(number):
    return [number >> 8 * (15 - place) & 0xFF for place in range(16)]


def next_key(key, constant):
    new = reluc.lookup(S_BOX, key[13:] + key[12:13])
    new[0] ^= constant
    for byte in key:
        new.append(byte ^ new[-4])
    return new[4:]


def mix_column(column):
    pairs = [column[row] ^ column[(row + 1) % 4] for row in range(4)]
    return [double(pairs[row]) ^ column[(row + 1) % 4] ^ pairs[(row + 2) % 4] for row in range(4)]


def encrypt(block: 128, key: 128, rounds=10):
    """AES-128. Blocks and keys are numbers, with the first byte highest."""
    key, constant = split(key), 1
    state = [a ^ b for a, b in zip(split(block), key, strict=True)]
    for number in range(1, rounds + 1):
        state = [reluc.lookup(S_BOX, state[5 * place % 16]) for place in range(16)]  # with ShiftRows
        if number < rounds:
            state = [byte for first in range(0, 16, 4) for byte in mix_column(state[first : first + 4])]
        key, constant = next_key(key, constant), double(constant)
        state = [a ^ b for a, b in zip(state, key, strict=True)]
    return {"cipher": sum(byte << 8 * (15 - place) for place, byte in enumerate(state))}


if __name__ == "__main__":
    result = encrypt(0x00112233445566778899AABBCCDDEEFF, 0x000102030405060708090A0B0C0D0E0F)
    assert result == {"cipher": 0x69C4E0D86A7B0430D8CDB78070B4C55A}
    print(reluc.trace(encrypt))
