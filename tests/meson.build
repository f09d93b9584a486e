subdir('unit')
subdir('powercut')
