protocol_deps = [base, cbor, crypto, llhttp, m, msgpack, pcre2, yyjson]
protocol = declare_dependency(
    link_with: static_library(
        'protocol',
        files(
            'cbor.c',
            'fault.c',
            'http_parser.c',
            'http_server.c',
            'json.c',
            'query_form.c',
            'shape.c',
            'shape_aws_json.c',
            'shape_cbor.c',
            'shape_decode.c',
            'shape_json.c',
            'shape_msgpack.c',
            'shape_query.c',
            'shape_validate.c',
            'shape_xml.c',
            'sigv4.c',
            'sigv4_verify.c',
            'tcp_listener.c',
        ),
        implicit_include_directories: false,
        dependencies: protocol_deps,
    ),
    dependencies: protocol_deps,
)
