import unittest
from unittest.mock import Mock

from hookline.delivery import deliver


class Gone(unittest.TestCase):
    def test_only_410_ends_the_tries(self):
        post = Mock(side_effect=[503, 410, 200])
        self.assertFalse(deliver(post, "https://shop.example/hook", {}, sleep=Mock()))
        self.assertEqual(post.call_count, 2)
