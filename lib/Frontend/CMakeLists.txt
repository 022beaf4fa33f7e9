add_subdirectory(Parser)
