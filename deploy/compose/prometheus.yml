global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: steadygate
    authorization:
      credentials_file: /run/secrets/read_token
    static_configs:
      - targets: [node-1:7171, node-2:7171]
