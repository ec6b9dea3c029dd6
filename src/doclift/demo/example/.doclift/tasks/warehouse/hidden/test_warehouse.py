from unittest import TestCase

from database import save
from store import get_warehouse


class Rows(TestCase):
    def test_row(self):
        save("warehouses", "Lyon", "old")
        self.assertEqual(get_warehouse("Lyon"), "old")

    def test_changed_row(self):
        self.test_row()
        save("warehouses", "Lyon", "new")
        self.assertEqual(get_warehouse("Lyon"), "new")
