# A whole Prometheus config for one daemon. ClickdDown expects this job name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: clickd
    static_configs:
      - targets: ["127.0.0.1:7071"]
