add_subdirectory(readers)
