# From the root of a clone: docker build -f container/Dockerfile -t photodrop .
# Every package has a build for x86-64 and for ARM64, so nothing is compiled.

FROM debian:12-slim AS build
ARG EXTRAS=raw,jxl
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv
COPY pyproject.toml README.md LICENSE /source/
COPY daemon /source/daemon
RUN python3 -m venv /opt/photodrop \
    && /opt/photodrop/bin/pip install --no-cache-dir --only-binary :all: "/source[${EXTRAS}]" \
    && /opt/photodrop/bin/pip uninstall -y pip setuptools
# With this file, photodrop advises a new image where it would otherwise advise pip.
RUN touch /opt/photodrop/container-image

FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 tzdata \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/photodrop /opt/photodrop
COPY container/healthcheck.py /opt/photodrop/healthcheck.py
ENV PATH=/opt/photodrop/bin:$PATH \
    PHOTODROP_DROP=/photos/drop \
    PHOTODROP_OUTPUT=/photos/renditions \
    PHOTODROP_HTTP__LISTEN=0.0.0.0:8470
# Any other will do: it needs no home and no entry in /etc/passwd.
USER 1000:1000
EXPOSE 8470
HEALTHCHECK --interval=60s --timeout=10s --start-period=60s CMD ["python3", "/opt/photodrop/healthcheck.py"]
ENTRYPOINT ["photodrop"]
CMD ["run"]
