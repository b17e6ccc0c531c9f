# A standalone Spark cluster on one machine. docs/deployment.md explains it.
#   docker compose up --build --detach --wait --scale worker=2
#   docker compose run --rm submit
name: spark-fim

x-spark: &spark
  image: spark-fim:local
  pull_policy: never
  user: "1000:1000"
  init: true
  volumes:
    - data:/data
    - ${INPUT_DIR:-./examples}:/input:ro

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 20

services:
  master:
    <<: *spark
    build:
      context: .
      dockerfile: conf/Dockerfile
    command: spark-class org.apache.spark.deploy.master.Master --host master --port 7077 --webui-port 8080
    # Spark's standalone mode does not authenticate, so nothing is published beyond this machine.
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://master:8080')"]

  worker:
    <<: *spark
    command: >-
      spark-class org.apache.spark.deploy.worker.Worker spark://master:7077
      --cores ${WORKER_CORES:-1} --memory ${WORKER_MEMORY:-2g} --webui-port 8081 --work-dir /tmp/spark-work
    deploy:
      replicas: 2
    depends_on:
      master:
        condition: service_healthy
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://localhost:8081')"]

  submit:
    <<: *spark
    profiles: [submit]
    entrypoint: spark-submit --master spark://master:7077 --executor-memory ${WORKER_MEMORY:-2g}
    command: jobs/son.py --config conf/job.toml
    depends_on:
      master:
        condition: service_healthy

volumes:
  data:
