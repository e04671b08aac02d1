"""The programs of the survey, as Debian and conda-forge ship them, each with a job of a few seconds."""

from dataclasses import dataclass


@dataclass
class Program:
    name: str
    # Shell commands. $W is the folder of workloads, and `data` has 20 MB of text.
    job: str
    setup: str = ""
    # Where it is from conda-forge: its packages, whose programs then come first on the path.
    conda: str = ""


def until(condition: str) -> str:
    return f"for _ in $(seq 200); do {condition} >/dev/null 2>&1 && break; sleep 0.05; done"


NGINX_CONFIG = (
    "daemon off; pid nginx.pid; events {} http { access_log off; gzip on; gzip_types *; "
    + " ".join(f"{kind}_temp_path .;" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    + " server { listen 127.0.0.1:$PORT; root .; } }"
)

PROGRAMS = [
    Program(
        "postgresql",
        "postgres -D db -k \"$PWD\" -h '' & "
        + until('pg_isready -h "$PWD"')
        + '; pgbench -h "$PWD" -i -s 2 postgres; pgbench -h "$PWD" -c 2 -T 4 postgres; kill -INT $!; wait',
        setup="initdb -D db",
        conda="postgresql",
    ),
    Program(
        "redis",
        "redis-server --port 0 --unixsocket socket --save '' & "
        + until("redis-cli -s socket ping")
        + "; redis-benchmark -s socket -q -n 200000 -P 16 -r 10000 -t set,get,lpush,zadd,hset; kill $!; wait",
        conda="redis-server",
    ),
    Program(
        "nginx",
        'nginx -p "$PWD" -c nginx.conf -e stderr & '
        + until("test -s nginx.pid")
        + '; wrk -t1 -c8 -d3 -H "Accept-Encoding: gzip" "http://127.0.0.1:$PORT/page"; kill $!; wait',
        setup=f'head -c 2000 data >page; echo "{NGINX_CONFIG}" >nginx.conf',
        conda="nginx",
    ),
    Program(
        "openssl",
        "for cipher in aes-128-gcm chacha20-poly1305 sha256 sha512; do"
        " openssl speed -seconds 1 -bytes 8192 -evp $cipher; done; openssl speed -seconds 1 rsa2048 ecdsap256",
    ),
    Program("ffmpeg", "ffmpeg -nostdin -y -f lavfi -i testsrc2=duration=6:size=1280x720 -c:v libx264 out.mp4"),
    Program("sqlite", 'sqlite3 :memory: <"$W/queries.sql"'),
    Program(
        "git",
        "cd parts; rm -rf .git; git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a;"
        " git gc -q; git grep -E 'a.*b.*c.*d' >/dev/null",
        setup="mkdir parts; split -b 40k data parts/",
    ),
    Program("xz", "head -c 8M data | xz -T2 >out.xz; xz -dc out.xz >/dev/null"),
    Program("zstd", "zstd -q -f -15 data -o out.zst; zstd -qdc out.zst >/dev/null"),
    Program("gcc", 'g++ -O2 -c "$W/compile.cpp" -o /dev/null'),
    Program("rustc", 'rustc -O --emit obj "$W/collections.rs" -o out.o', conda="rust"),
    Program("gofmt", 'gofmt -l "$(go env GOROOT)/src/net/" "$(go env GOROOT)/src/runtime/" >/dev/null 2>&1 || true'),
    Program("go build", 'GOCACHE="$PWD/cache$$" CGO_ENABLED=0 go build strconv reflect', conda="go-nocgo"),
    Program("node", 'node "$W/words.js" data', conda="nodejs"),
    Program("ruby", "ruby -e 'c = Hash.new(0); 2.times { File.read(\"data\").scrub.scan(/\\w+/) { |w| c[w] += 1 } }'"),
    Program("perl", "perl -ne '$c{lc $_}++ for /\\w+/g; END { @s = sort { $c{$a} <=> $c{$b} } keys %c }' data data"),
    Program(
        "php",
        "php -d memory_limit=2G -r"
        ' \'$w = preg_split("/\\W+/", file_get_contents("data")); sort($w); json_encode($w);\'',
    ),
    Program("lua", 'for _ in 1 2 3 4 5 6 7 8; do lua5.4 "$W/mixed.lua"; done'),
    Program("python", '/usr/bin/python3 "$W/script.py"'),
    Program("numpy", 'python "$W/arrays.py"', conda="numpy"),
    Program("jq", "head -c 5M data | jq -R 'split(\" \") | map(ascii_upcase) | sort | length' >/dev/null"),
    Program("ripgrep", "for _ in $(seq 12); do rg -i '\\w+_\\w+\\(.*[0-9]' data >/dev/null; done"),
    Program("shellcheck", "shellcheck /usr/bin/gettext.sh /usr/bin/ldd /usr/bin/tzselect >/dev/null || true"),
    Program(
        "ocamlopt",
        "for _ in 1 2 3; do ocamlopt -w -a -c copy*.ml; done",
        setup='for name in map set list; do cp "$(ocamlopt -where)/$name.ml" "copy_$name.ml"; done',
    ),
    Program(
        "chromium",
        "chromium --headless --no-sandbox --disable-gpu --disable-background-networking --user-data-dir=profile"
        " --host-resolver-rules='MAP * ~NOTFOUND' --print-to-pdf=out.pdf \"file://$PWD/page.txt\"",
        setup="head -c 400k data >page.txt",
    ),
]
