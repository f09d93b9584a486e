unit_tests += {'base': {'uses': [base], 'names': ['error', 'text', 'varint']}}
