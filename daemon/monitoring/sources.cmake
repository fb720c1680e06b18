target_sources(clickd_daemon PRIVATE
  monitoring/figures.c monitoring/prometheus.c monitoring/routes.c monitoring/status.c
  monitoring/traffic.c)
