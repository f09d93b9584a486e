unit_tests += {'replication': {'uses': [replication], 'names': ['handshake']}}
