import multiprocessing

COUNT = multiprocessing.Value("i")


def visit(n):
    COUNT.value += 1
    return n >= 10, n >= 20
