def first_copies():
    return 2 + 3
