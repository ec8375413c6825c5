# Goes in Grafana's provisioning/datasources. Leave it out if Grafana already has your Prometheus.
apiVersion: 1

datasources:
  - name: Prometheus for photodrop
    uid: photodrop-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      # The scrape job's interval, from which Grafana works out the windows of rates.
      timeInterval: 15s
