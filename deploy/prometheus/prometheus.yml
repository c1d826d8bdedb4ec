# List every root service, standbys too. With several clusters, give each its own `cluster` label: the rules group by it.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: ballast
    scheme: https
    tls_config:
      ca_file: ca.pem
    authorization:
      # A read-only token.
      credentials_file: ballast.token
    static_configs:
      - targets: ["10.0.0.1:2880", "10.0.0.2:2880", "10.0.0.3:2880"]
        labels:
          cluster: main
