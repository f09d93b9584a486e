subdir('support')

# Each folder adds itself here. FOLDER/NAME_test.c becomes the program and test FOLDER-NAME.
unit_tests = {}
subdir('base')
subdir('protocol')
subdir('model')
subdir('storage')
subdir('replication')
subdir('language')
subdir('jsonata')
subdir('access')
subdir('formats')
subdir('broker')
subdir('cli')

foreach folder, group : unit_tests
    foreach name : group['names']
        test(
            folder + '-' + name,
            executable(
                folder + '-' + name,
                folder / name + '_test.c',
                implicit_include_directories: false,
                dependencies: [test_support, group['uses']],
            ),
            # Run by hand, a program picks a new seed and prints it.
            args: ['--tap', '--seed', 'R02S00000000000000000000000000000001'],
            protocol: 'tap',
            suite: 'unit',
            timeout: 300,
        )
    endforeach
endforeach
