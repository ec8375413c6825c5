# Goes in Grafana's provisioning/dashboards, and photodrop.json in the folder that it names.
apiVersion: 1

providers:
  - name: photodrop
    type: file
    options:
      path: /etc/grafana/dashboards/photodrop
