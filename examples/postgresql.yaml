# yaml-language-server: $schema=../schemas/tenants.schema.json
# PostgreSQL, from Debian's postgresql package. Choose a password, then: ballast apply examples/postgresql.yaml --wait
tenants:
  postgresql:
    unit: { cpu: 1, memory: 768M }
    # In a container that forbids mounts, add `user: postgres`: there a tenant's own user has no name, and initdb needs one.
    parameters: { task_minimum_memory: 128M, task_increment_memory: 128M }
    service:
      memory: 512M # the rest of the unit is room for `ballast run --unit`
      # The server, the probe, and psql or pg_dump under `ballast run --unit` all read these.
      env:
        # Debian 12 has version 15, and Debian 13 has 17. Keep one: the data works with one major version only.
        PATH: /usr/lib/postgresql/15/bin:/usr/lib/postgresql/17/bin:/usr/bin:/bin
        PGDATA: ${DATA_DIR}
        PGHOST: ${HOST}
        PGPORT: ${PORT}
        PGUSER: postgres
        PGPASSWORD: change-me # init sets it once; change it later with ALTER ROLE, and here
      init:
        - sh
        - -c
        - |
          printenv PGPASSWORD |
            initdb --username=postgres --pwfile=/dev/stdin --auth=scram-sha-256 --locale=C.UTF-8 --data-checksums &&
            echo 'host all all all scram-sha-256' >> pg_hba.conf
      command: [postgres, -h, "${HOST}", -c, unix_socket_directories=, -c, shared_buffers=128MB]
      ready: [pg_isready, --quiet]
      readyTimeout: 10m # recovery after a crash can be long
      flush: [psql, --quiet, -c, CHECKPOINT] # so that the shutdown has little left to write
      # SIGINT is the fast shutdown. SIGTERM would wait for every client to leave.
      stop: { signal: SIGINT, timeout: 2m }
