# Copy example.env to .env and fill it in. Then, in this folder: docker compose up -d
# For Prometheus and Grafana too: docker compose --profile monitoring up -d

name: photodrop

services:
  photodrop:
    build:
      context: ..
      dockerfile: container/Dockerfile
    user: ${PUID:?give the owner of the photos, as example.env shows}:${PGID:?give their group}
    environment:
      TZ: ${TZ:-UTC}
      PHOTODROP_HTTP__TOKEN: ${TOKEN:?give a token for the page}
      # Each further source has its settings here, and its folder under volumes.
      # PHOTODROP_SOURCES__MUM__PATH: /photos/mum
      # PHOTODROP_SOURCES__MUM__MODE: watch
    volumes:
      # A missing folder is an error. Docker would otherwise make an empty one, which root owns.
      - type: bind
        source: ${DROP:?give the folder that photos are dropped into}
        target: /photos/drop
        read_only: true
        bind:
          create_host_path: false
      - type: bind
        source: ${RENDITIONS:?give an empty folder for the renditions}
        target: /photos/renditions
        bind:
          create_host_path: false
      # - type: bind
      #   source: /srv/uploads/mum
      #   target: /photos/mum
      #   read_only: true  # unless its mode is move
      #   bind:
      #     create_host_path: false
      #     propagation: rslave  # for a folder in which memory cards are mounted later
    ports:
      - "8470:8470"
    init: true
    read_only: true
    tmpfs:
      - /tmp  # for SQLite's temporary tables
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    restart: unless-stopped

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../config/prometheus/photodrop.rules.yml:/etc/prometheus/photodrop.rules.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${TOKEN}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/photodrop/photodrop.json
    volumes:
      - ./datasource.yml:/etc/grafana/provisioning/datasources/photodrop.yml:ro
      - ../config/grafana/provider.yml:/etc/grafana/provisioning/dashboards/photodrop.yml:ro
      - ../config/grafana/photodrop.json:/etc/grafana/dashboards/photodrop/photodrop.json:ro
      - grafana:/var/lib/grafana
    ports:
      - "3000:3000"
    restart: unless-stopped

volumes:
  prometheus:
  grafana:
