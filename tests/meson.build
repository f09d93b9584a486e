subdir('unit')
subdir('powercut')
subdir('sim')
