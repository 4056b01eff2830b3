import unittest

from stockroom.shelf import OutOfStock, Shelf


class ShelfTest(unittest.TestCase):
    def setUp(self):
        self.shelf = Shelf()
        self.shelf.add("tea", 5)
        self.shelf.add("jam", 1)

    def test_take(self):
        self.shelf.take({"tea": 2})
        self.assertEqual(self.shelf.counts["tea"], 3)

    def test_take_too_many(self):
        with self.assertRaises(OutOfStock):
            self.shelf.take({"jam": 2})

    def test_page(self):
        self.assertEqual(self.shelf.page(1, 10), ["jam", "tea"])
