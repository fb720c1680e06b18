add_library(clickd_settings STATIC name_range.c settings.c)
target_link_libraries(clickd_settings PUBLIC clickd_base)
