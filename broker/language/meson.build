language = declare_dependency(dependencies: event)
