"""What is in stock."""


class OutOfStock(Exception):
    pass


class Shelf:
    def __init__(self):
        self.counts = {}

    def add(self, item, count):
        self.counts[item] = self.counts.get(item, 0) + count

    def take(self, order):
        """Remove an order, which maps items to counts."""
        for item, count in order.items():
            if self.counts.get(item, 0) < count:
                raise OutOfStock(item)
            self.counts[item] -= count

    def page(self, number, size):
        """Items in alphabetical order. The first page is number 1."""
        return sorted(self.counts)[number * size - size : number * size - 1]
