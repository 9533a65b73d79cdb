"""Speck32/64, from Beaulieu and others, "The SIMON and SPECK Families of Lightweight Block Ciphers"."""

import reluc

MASK = 0xFFFF


def rotate_left(word, places):
    return (word << places | word >> 16 - places) & MASK


def mix(x, y, key):
    x = (rotate_left(x, 9) + y) & MASK ^ key
    return x, rotate_left(y, 2) ^ x


def encrypt(block: 32, key: 64, rounds=22):
    """Speck32/64. Blocks and keys are the numbers that the paper prints."""
    round_key, *waiting = (key >> 16 * place & MASK for place in range(4))
    x, y = block >> 16, block & MASK
    for number in range(rounds):
        x, y = mix(x, y, round_key)
        word, round_key = mix(waiting.pop(0), round_key, number)
        waiting.append(word)
    return {"cipher": x << 16 | y}


if __name__ == "__main__":
    assert encrypt(0x6574694C, 0x1918111009080100) == {"cipher": 0xA86842F2}
    print(reluc.trace(encrypt))
