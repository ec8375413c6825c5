# A whole Prometheus configuration for photodrop. To add photodrop to one that you already have,
# copy the entries under rule_files and scrape_configs.

rule_files:
  - photodrop.rules.yml

scrape_configs:
  # The alerts and the dashboard find their daemons by this name.
  - job_name: photodrop
    scrape_interval: 15s
    static_configs:
      # Each daemon's http.listen. /metrics needs no token.
      - targets: ["127.0.0.1:8470"]

# Alerts show in Prometheus and on the dashboard. It takes an Alertmanager to send them to you.
#alerting:
#  alertmanagers:
#    - static_configs:
#        - targets: ["127.0.0.1:9093"]
