# What calls libprotobuf is in C++.
formats_deps = [avro, base, m, protobuf, yyjson, zlib]
formats = declare_dependency(
    link_with: static_library(
        'formats',
        files(
            'avro_decode.c',
            'avro_outline.c',
            'avro_sandbox.c',
            'avro_schema.c',
            'decoder.c',
            'frame.c',
            'protobuf_decode.cc',
            'protobuf_json.cc',
            'protobuf_link.cc',
            'protobuf_schema.cc',
            'protobuf_stock.c',
            'protobuf_survey.cc',
            'protobuf_text.cc',
            'schema.c',
        ),
        cpp_args: [
            '-Wshadow',
            '-Wno-missing-field-initializers', # C's {0}, in our headers.
            '-Wno-unused-parameter',
            '-fstack-protector-strong',
        ],
        implicit_include_directories: false,
        dependencies: formats_deps,
    ),
    dependencies: formats_deps,
)
