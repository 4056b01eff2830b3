import unittest

from stockroom.money import format_cents, split_evenly


class MoneyTest(unittest.TestCase):
    def test_format(self):
        self.assertEqual(format_cents(1205), "$12.05")

    def test_split(self):
        self.assertEqual(split_evenly(900, 3), [300, 300, 300])
