unit_tests += {'model': {'uses': [model], 'names': ['operations', 'patterns']}}
