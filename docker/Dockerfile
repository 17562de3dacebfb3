# One image for the gateway and the workers. Build it from the project's root: docker build -f docker/Dockerfile .
FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN sh docker/install.sh /opt/tabletrace

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home tabletrace && install -d -o tabletrace -g tabletrace /data /keys /models
COPY --from=build /opt/tabletrace /opt/tabletrace
ENV PATH=/opt/tabletrace/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    TABLETRACE_DATA_DIR=/data \
    HF_HOME=/models
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s CMD ["healthcheck", "http://127.0.0.1:8000/healthz"]
ENTRYPOINT ["tabletrace"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
