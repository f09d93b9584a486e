unit_tests += {
    'broker': {
        'names': [
            'address_guard',
            'allow_list',
            'delivery_model',
            'dispatcher',
            'doctor',
            'endpoints',
            'event_id',
            'handlers',
            'http_client',
            'ledger',
            'manifest',
            'schema_cache',
            'stamp_clock',
            'universal',
            'webhook_source',
        ],
        'uses': [broker, scratch_store],
    },
}
