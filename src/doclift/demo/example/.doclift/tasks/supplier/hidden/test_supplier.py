from unittest import TestCase

from database import save
from store import get_supplier


class Rows(TestCase):
    def test_row(self):
        save("suppliers", "Acme", "old")
        self.assertEqual(get_supplier("Acme"), "old")

    def test_changed_row(self):
        self.test_row()
        save("suppliers", "Acme", "new")
        self.assertEqual(get_supplier("Acme"), "new")
