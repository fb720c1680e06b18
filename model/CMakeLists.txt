clickd_library(clickd_settings FOLDER settings)
target_link_libraries(clickd_settings PUBLIC clickd_base)

clickd_library(clickd_model EXCEPT ^settings/)
target_link_libraries(clickd_model PUBLIC clickd_cache clickd_protos clickd_settings)
