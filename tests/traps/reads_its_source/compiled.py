def constant():
    return 11
