# A throw-away PostgreSQL, MariaDB and Redis on free loopback ports. `start_services` exports their addresses.

services_folder=
redis_pid=
mariadb_pid=

find_postgres() {
    local initdb
    initdb=$(command -v initdb || { ls /usr/lib/postgresql/*/bin/initdb 2>/dev/null || true; } | sort -V | tail -n 1)
    postgres_bin=${initdb:+$(dirname "$initdb")}
}

install_services() {
    local missing=() sudo=
    find_postgres
    [[ -n $postgres_bin ]] || missing+=(postgresql)
    command -v redis-server >/dev/null || missing+=(redis-server)
    PATH=$PATH:/usr/sbin command -v mariadbd >/dev/null || missing+=(mariadb-server)
    PATH=$PATH:/usr/sbin command -v pgbouncer >/dev/null || missing+=(pgbouncer)
    command -v npm >/dev/null || missing+=(npm)
    command -v chromium >/dev/null || missing+=(chromium)
    command -v curl >/dev/null || missing+=(curl)
    command -v jq >/dev/null || missing+=(jq)
    [[ ${#missing[@]} -gt 0 ]] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "The tests need these, which are not installed: ${missing[*]}" >&2
        return 1
    fi
    [[ $(id -u) == 0 ]] || sudo=sudo
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
    find_postgres
}

# Only to render docker-compose.yml, which needs no engine. Debian 12's Compose is too old to read it.
install_compose() {
    PATH=$PATH:$PWD/.tools/compose/bin
    docker compose version &>/dev/null && return 0
    [[ $(docker-compose version --short 2>/dev/null) == [2-9].* ]] && return 0
    if ! command -v micromamba >/dev/null; then
        echo "The tests need Docker Compose 2.24 or later, or micromamba to install it with." >&2
        return 1
    fi
    micromamba create --yes --quiet --prefix "$PWD/.tools/compose" --channel conda-forge docker-compose
}

free_port() {
    .venv/bin/python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# PostgreSQL refuses to run as root.
postgres_tool() {
    local as=()
    [[ $(id -u) != 0 ]] || as=(runuser -u nobody --)
    (cd "$services_folder" && ${as[@]+"${as[@]}"} "$postgres_bin/$1" --pgdata "$services_folder/postgres" "${@:2}")
}

# With no option file, so that it shares no socket, log or data with a MariaDB that the machine already runs.
start_mariadb() {
    local port folder=$services_folder/mariadb
    local options=(--no-defaults --datadir="$folder" --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0)
    [[ $(id -u) != 0 ]] || options+=(--user=nobody)
    mariadb-install-db "${options[@]}" --auth-root-authentication-method=normal --skip-test-db >"$folder.log" 2>&1 ||
        { cat "$folder.log" >&2; return 1; }
    port=$(free_port)
    PATH=$PATH:/usr/sbin mariadbd "${options[@]}" --bind-address=127.0.0.1 --port="$port" --socket="$folder.sock" \
        >>"$folder.log" 2>&1 &
    mariadb_pid=$!
    export TABLETRACE_TEST_MYSQL_URL=mysql://root@127.0.0.1:$port
    for _ in {1..300}; do
        mariadb-admin --no-defaults --socket="$folder.sock" --user=root ping &>/dev/null && return 0
        sleep 0.2
    done
    cat "$folder.log" >&2
    return 1
}

start_services() {
    local port
    install_services
    services_folder=$(mktemp -d /tmp/tabletrace-services.XXXXXX)
    [[ $(id -u) != 0 ]] || chown nobody "$services_folder"

    port=$(free_port)
    postgres_tool initdb --username tabletrace --auth trust --encoding UTF8 --locale C --no-sync >/dev/null
    postgres_tool pg_ctl start --wait --silent --log "$services_folder/postgres.log" \
        --options "-p $port -h 127.0.0.1 -k $services_folder -c fsync=off"
    export TABLETRACE_TEST_POSTGRES_URL=postgresql://tabletrace@127.0.0.1:$port/postgres

    start_mariadb

    port=$(free_port)
    redis-server --bind 127.0.0.1 --port "$port" --save "" --dir "$services_folder" >"$services_folder/redis.log" &
    redis_pid=$!
    export TABLETRACE_TEST_REDIS_URL=redis://127.0.0.1:$port/0
    for _ in {1..100}; do
        [[ $(redis-cli -p "$port" ping 2>/dev/null) == PONG ]] && return 0
        sleep 0.1
    done
    cat "$services_folder/redis.log" >&2
    return 1
}

stop_services() {
    [[ -n $services_folder ]] || return 0
    [[ -z $redis_pid ]] || { kill "$redis_pid" && wait "$redis_pid"; } || true
    [[ -z $mariadb_pid ]] || { kill -KILL "$mariadb_pid" && wait "$mariadb_pid"; } 2>/dev/null || true
    [[ ! -f $services_folder/postgres/postmaster.pid ]] || postgres_tool pg_ctl stop --mode immediate --silent || true
    rm -rf "$services_folder"
}
