unit_tests += {'base': {'uses': [base], 'names': ['cgroup', 'error', 'loop', 'spelling', 'text', 'varint']}}
