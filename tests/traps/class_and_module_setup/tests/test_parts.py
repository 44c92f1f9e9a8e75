import unittest

from parts import bolts, gears, leftovers

MADE = {}


def setUpModule():
    MADE["bolts"] = bolts(1)


def tearDownModule():
    assert leftovers(1) == 4


class Parts(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.gears = gears(1)

    def test_a_checks_nothing_much(self):
        self.assertTrue(MADE)

    def test_b(self):
        self.assertEqual(self.gears, 2)

    def test_c(self):
        self.assertEqual(MADE["bolts"], 3)
