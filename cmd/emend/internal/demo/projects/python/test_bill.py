import unittest

from bill import split


class SplitTest(unittest.TestCase):
    def test_an_even_bill(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_no_cent_is_lost(self):
        self.assertEqual(sum(split(1000, 3)), 1000)

    def test_shares_differ_by_at_most_a_cent(self):
        shares = split(1003, 4)
        self.assertLessEqual(max(shares) - min(shares), 1)
