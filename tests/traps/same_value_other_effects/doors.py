def is_open(door):
    if door.is_locked:
        return False
    return True


def paint(door, colour):
    door.colour = colour


def has_key(keys, name):
    if keys[name]:
        return True
    return False


def fits(width):
    return width <= 90


def is_tall(height):
    return height >= 200


def is_heavy(weight):
    return weight > 40


def is_thick(depth):
    return depth > 4


def numbers(skipped):
    return (number for number in range(9) if number != skipped)


THICK = is_thick(4)
NUMBERS = numbers(2)
