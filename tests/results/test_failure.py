from crosspin.results.failure import error_signature


def test_the_order_in_which_a_set_is_printed_makes_no_other_failure():
    one, other = (f"ValueError: must be among {{{names}}}." for names in ("'a', 'b'", "'b', 'a'"))
    assert error_signature(one) == error_signature(other) != error_signature(one.replace("'b'", "'c'"))
