# yaml-language-server: $schema=../schemas/tenants.schema.json
# MariaDB, from Debian's mariadb-server package. Choose a password, then: ballast apply examples/mariadb.yaml --wait
tenants:
  mariadb:
    unit: { cpu: 1, memory: 768M }
    parameters: { task_minimum_memory: 128M, task_increment_memory: 128M }
    service:
      memory: 512M # the rest of the unit is room for `ballast run --unit`
      # The probe, and mariadb or mariadb-dump under `ballast run --unit`, read these. The user is admin.
      env:
        PATH: /usr/sbin:/usr/bin:/bin
        MYSQL_HOST: ${HOST}
        MYSQL_TCP_PORT: ${PORT}
        MYSQL_PWD: change-me # init sets it once; change it later with ALTER USER, and here
      init:
        - sh
        - -c
        - |
          mariadb-install-db --no-defaults --skip-test-db --datadir="$DATA_DIR" >/dev/null &&
            printf "FLUSH PRIVILEGES;\nGRANT ALL ON *.* TO admin IDENTIFIED BY '%s' WITH GRANT OPTION;\n" "$MYSQL_PWD" |
            mariadbd --no-defaults --bootstrap --datadir="$DATA_DIR"
      command:
        - mariadbd
        - --no-defaults
        - --datadir=${DATA_DIR}
        - --bind-address=${HOST}
        - --port=${PORT}
        - --socket=mariadb.sock # in the data folder
        - --skip-name-resolve
      ready: [mariadb, --no-defaults, --user=admin, --execute=DO 1]
      readyTimeout: 10m # recovery after a crash can be long
      stop: { timeout: 2m }
