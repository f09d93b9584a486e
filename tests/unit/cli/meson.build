unit_tests += {'cli': {'uses': [commands], 'names': ['commands']}}
