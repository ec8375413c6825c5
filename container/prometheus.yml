rule_files:
  - photodrop.rules.yml

scrape_configs:
  - job_name: photodrop
    scrape_interval: 15s
    static_configs:
      - targets: ["photodrop:8470"]
