project(
    'trestle',
    ['c', 'cpp'],
    version: '0.1.0',
    meson_version: '>=1.0',
    default_options: [
        'c_std=gnu11',
        'cpp_std=gnu++17',
        'buildtype=debugoptimized',
        'warning_level=2',
        # Code for a shared library cannot inline one public function into another.
        'b_staticpic=false',
        'b_pie=true',
    ],
)

cc = meson.get_compiler('c')

add_project_arguments(
    '-D_GNU_SOURCE',
    '-DTRESTLE_VERSION="@0@"'.format(meson.project_version()),
    # OpenSSL 3's replacements for SHA256_* and HMAC_* look up a provider on every call.
    '-DOPENSSL_API_COMPAT=10101',
    '-DPCRE2_CODE_UNIT_WIDTH=8',
    '-Wshadow',
    '-Wformat=2',
    '-Wstrict-prototypes',
    '-Wmissing-prototypes',
    '-Wvla',
    '-Wno-unused-parameter',
    '-fstack-protector-strong',
    language: 'c',
)

avro = dependency('avro-c', version: '>=1.11', include_type: 'system')
cbor = dependency('libcbor', include_type: 'system')
crypto = dependency('libcrypto', include_type: 'system')
curl = dependency('libcurl', version: '>=7.87', include_type: 'system')
glib = dependency('glib-2.0', version: '>=2.74', include_type: 'system')
llhttp = dependency('libllhttp', version: '>=9', include_type: 'system')
lmdb = dependency('lmdb', include_type: 'system')
m = cc.find_library('m')
msgpack = dependency('msgpack-c', 'msgpack', include_type: 'system')
pcre2 = dependency('libpcre2-8', include_type: 'system')
protobuf = dependency('protobuf', include_type: 'system')
# Later versions change who frees entries.
raft = dependency('raft', version: ['>=0.22', '<0.23'], include_type: 'system')
sodium = dependency('libsodium', include_type: 'system')
ssl = dependency('libssl', version: '>=3', include_type: 'system')
systemd = dependency('libsystemd', include_type: 'system')
threads = dependency('threads')
uv = dependency('libuv', include_type: 'system')
xxhash = dependency('libxxhash', include_type: 'system')
yyjson = dependency('yyjson', include_type: 'system')
zlib = dependency('zlib', include_type: 'system')
zstd = dependency('libzstd', include_type: 'system')

root = include_directories('.')

# Each layer is a library that uses only those named before it.
subdir('base')
subdir('protocol')
subdir('storage')
subdir('replication')
subdir('broker/model')
subdir('broker')
subdir('cli')
subdir('deploy')
subdir('bench')
subdir('tests')
