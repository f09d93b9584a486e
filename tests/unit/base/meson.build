unit_tests += {'base': {'uses': [base], 'names': ['cgroup', 'error', 'spelling', 'text', 'varint']}}
