FROM python:3.11-slim-bookworm

# The embedded model's library needs OpenMP.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --create-home --uid 1000 callgate

USER 1000
WORKDIR /home/callgate
EXPOSE 8000
HEALTHCHECK --start-period=60s --timeout=10s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["callgate", "shop"]
CMD ["serve", "--host", "0.0.0.0"]
