unit_tests += {'broker': {'names': ['address_guard', 'dispatcher'], 'uses': broker}}
