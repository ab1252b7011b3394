# shellcheck shell=bash
# Installs what the checks need and the machine lacks, and puts it on PATH.

linter_version=2.12.2
node_version=22
postgres_version=18
mysql_version=9.6
tools=${XDG_CACHE_HOME:-$HOME/.cache}/tranquil-ci
PATH=$PATH:/usr/sbin # where Debian puts pgbouncer

fail() {
	echo "$0: $*" >&2
	exit 1
}

have() { command -v "$1" >/dev/null; }

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Only the programs are needed: the tests start their own servers.
install_packages() {
	local missing=()
	have initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
	have mariadbd || missing+=(mariadb-server)
	have pgbouncer || missing+=(pgbouncer)
	have chromium || missing+=(chromium)
	have curl || missing+=(curl)
	have zip || missing+=(zip)
	/usr/bin/python3 -c 'import django, jwt, psycopg2, MySQLdb' 2>/dev/null ||
		missing+=(python3-django python3-jwt python3-psycopg2 python3-mysqldb)
	ruby -ractive_record -rsqlite3 -rpg -rmysql2 -e '' 2>/dev/null || missing+=(ruby-activerecord ruby-sqlite3 ruby-pg ruby-mysql2)
	ruby -raction_pack -rjwt -e '' 2>/dev/null || missing+=(ruby-actionpack ruby-jwt)
	have gcc || missing+=(gcc libc6-dev) # for the race detector
	((${#missing[@]} > 0)) || return 0
	have apt-get || fail "install these first: ${missing[*]}"
	as_root apt-get -q update
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qy install --no-install-recommends "${missing[@]}"
}

install_node() {
	if have node && (($(node -p 'parseInt(process.versions.node)') >= node_version)); then
		return 0
	fi
	local prefix=$tools/node-$node_version
	if [[ ! -x $prefix/bin/node ]]; then
		have micromamba || fail "Node $node_version or later is needed: put it on PATH, or install micromamba"
		micromamba create -qy -p "$prefix" -c conda-forge "nodejs=$node_version"
	fi
	PATH=$prefix/bin:$PATH
}

# The newest PostgreSQL stays off PATH, so that the tests find Debian's unless they are told of it.
install_newest_postgres() {
	local prefix=$tools/postgresql-$postgres_version
	if ((EUID == 0)); then # the server then runs as postgres, who cannot enter root's home
		prefix=/opt/tranquil-ci/postgresql-$postgres_version
	fi
	if [[ ! -x $prefix/bin/initdb || ! -f $prefix/lib/vector.so ]]; then
		have micromamba || fail "PostgreSQL $postgres_version is needed: install micromamba, or put the server in $prefix"
		micromamba create -qy -p "$prefix" -c conda-forge "postgresql=$postgres_version" pgvector postgis
	fi
	# shellcheck disable=SC2034 # .ci/run reads it
	newest_postgres=$prefix/bin
}

# MySQL stays off PATH, where Debian's MariaDB has programs of the same names.
install_mysql() {
	local prefix=$tools/mysql-$mysql_version
	if [[ ! -x $prefix/bin/mysqld ]]; then
		have micromamba || fail "MySQL $mysql_version is needed: install micromamba, or put the server in $prefix"
		micromamba create -qy -p "$prefix" -c conda-forge "mysql-server=$mysql_version"
	fi
	export TRANQUIL_TEST_MYSQLD=$prefix/bin/mysqld
}

# A golangci-lint on PATH is passed over, since another version has other findings.
install_linter() {
	local prefix=$tools/golangci-lint-$linter_version
	if [[ ! -x $prefix/bin/golangci-lint ]]; then
		if have micromamba; then
			micromamba create -qy -p "$prefix" -c conda-forge "golangci-lint=$linter_version"
		else
			GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$linter_version"
		fi
	fi
	PATH=$prefix/bin:$PATH
}
