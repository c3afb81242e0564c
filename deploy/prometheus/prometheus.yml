global:
  scrape_interval: 15s
  evaluation_interval: 15s
  external_labels:
    # Where people reach Sidelight's pages, with no slash at the end. Every alert's links use it.
    sidelight_url: http://localhost:8081

rule_files:
  - rules/*.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: sidelight
    static_configs:
      - targets: [proxy:8081]
    # One target for each replica. Scraping them in turn through one name would mix their counters.
    dns_sd_configs:
      - names: [consumer]
        type: A
        port: 8081
        refresh_interval: 15s
