# Spark's own images lack NumPy and PyArrow. A JRE and pip's pyspark are simpler.
FROM python:3.15-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home spark \
    && install --directory --owner spark /data

WORKDIR /opt/spark_fim
COPY . .
RUN pip install --no-cache-dir . && spark-fim compile

ENV SPARK_CONF_DIR=/opt/spark_fim/conf
USER spark
