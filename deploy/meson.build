prefix = get_option('prefix')
meson.add_install_script(
    'install.sh',
    trestle,
    prefix,
    prefix / get_option('bindir'),
    prefix / get_option('datadir'),
    prefix / get_option('mandir'),
    prefix / get_option('sysconfdir'),
)
