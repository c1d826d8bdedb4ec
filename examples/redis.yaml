# yaml-language-server: $schema=../schemas/tenants.schema.json
# Redis, from Debian's redis-server package. Choose a password, then: ballast apply examples/redis.yaml --wait
tenants:
  redis:
    unit: { cpu: 1, memory: 512M }
    parameters: { task_minimum_memory: 128M, task_increment_memory: 128M }
    service:
      memory: 384M # the rest of the unit is room for `ballast run --unit`
      env:
        REDISCLI_AUTH: change-me # the password; redis-cli reads it from here too
      # The settings go in on standard input, because any user can read a process's arguments.
      command:
        - sh
        - -c
        - |
          exec redis-server - <<END
          bind $HOST
          port $PORT
          dir "$DATA_DIR"
          requirepass "$REDISCLI_AUTH"
          maxmemory $((MEMORY_MB / 2))mb
          appendonly yes
          appendfsync always
          save ""
          END
      # Redis opens its port before it has loaded its data, and refuses DBSIZE until it has.
      ready: [redis-cli, -e, -h, "${HOST}", -p, "${PORT}", dbsize]
