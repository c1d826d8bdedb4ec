#!/bin/sh
# A made-up job. Its heap equals the maximum allocation, and the overhead comes on top.
spark-submit --master yarn --deploy-mode cluster \
  --num-executors 12 \
  --executor-cores 4 \
  --executor-memory 8g \
  report.py "$1"
