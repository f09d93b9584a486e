unit_tests += {
    'protocol': {
        'uses': [protocol],
        'names': [
            'cbor',
            'http_parser',
            'json',
            'shape',
            'shape_aws_json',
            'shape_query',
            'shape_validate',
            'sigv4',
        ],
    },
}
