unit_tests += {
    'protocol': {
        'uses': [protocol],
        'names': ['cbor', 'http_parser', 'json', 'shape', 'shape_validate', 'sigv4'],
    },
}
