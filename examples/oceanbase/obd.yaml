# A made-up deployment for OBD. Try: ballast plan room examples/oceanbase/obd.yaml
oceanbase-ce:
  servers:
    - { name: one, ip: 10.0.0.1 }
    - { name: two, ip: 10.0.0.2 }
    - { name: three, ip: 10.0.0.3 }
  global:
    home_path: /srv/observer
    cpu_count: 16
    memory_limit: 48G
    datafile_size: 400G
    log_disk_size: 120G
  one: { zone: z1 }
  two: { zone: z2 }
  three: { zone: z3 }
