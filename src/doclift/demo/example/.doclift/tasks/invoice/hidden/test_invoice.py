from unittest import TestCase

from database import save
from store import get_invoice


class Rows(TestCase):
    def test_row(self):
        save("invoices", 1042, "old")
        self.assertEqual(get_invoice(1042), "old")

    def test_changed_row(self):
        self.test_row()
        save("invoices", 1042, "new")
        self.assertEqual(get_invoice(1042), "new")
