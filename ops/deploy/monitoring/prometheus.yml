# A whole Prometheus config for one daemon. ClickdDown expects this job name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: clickd
    static_configs:
      - targets: ["127.0.0.1:7071"]
    # For a daemon with CLICKD_MONITOR_TOKEN, as any has whose HTTP port is open to other machines:
    #authorization: {credentials_file: monitor.token}
