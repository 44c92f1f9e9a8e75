def area(side):
    return side * 4
