# yaml-language-server: $schema=../schemas/cluster.schema.json
# A made-up cluster to plan on: ballast plan balance examples/cluster.yaml
servers:
  - { address: 10.0.0.1:2882, zone: z1, cpu: 16, memory: 64G }
  - { address: 10.0.0.2:2882, zone: z1, cpu: 16, memory: 64G }
  - { address: 10.0.0.3:2882, zone: z1, cpu: 16, memory: 64G }
units:
  - { id: 1001, tenant: acme, server: 10.0.0.1:2882, cpu: 6, memory: 24G }
  - { id: 1002, tenant: shop, server: 10.0.0.1:2882, cpu: 4, memory: 16G }
  - { id: 1003, tenant: shop, server: 10.0.0.2:2882, cpu: 4, memory: 16G }
  - { id: 1004, tenant: logs, server: 10.0.0.2:2882, cpu: 2, memory: 8G }
  - { id: 1005, tenant: web, server: 10.0.0.3:2882, cpu: 2, memory: 8G, keepData: false }
