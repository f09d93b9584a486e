unit_tests += {'base': {'uses': [base], 'names': ['error', 'spelling', 'text', 'varint']}}
