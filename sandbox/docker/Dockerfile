ARG BASE
FROM ${BASE}
USER root

# Only what the base lacks is installed, so a base that has it all needs no network.
RUN set -eu; apt=; apk=; \
    need() { command -v "$1" >/dev/null || { apt="$apt $2"; apk="$apk $3"; }; }; \
    need bash bash bash; \
    need git git git; \
    need curl curl curl; \
    need make make make; \
    need cc "gcc libc6-dev" "gcc musl-dev"; \
    need go golang-go go; \
    need node nodejs nodejs; \
    need npm npm npm; \
    need python3 python3 python3; \
    need pip3 "python3-pip python3-venv" py3-pip; \
    if [ -z "$apt" ]; then \
        echo "The base has every tool."; \
    elif command -v apt-get >/dev/null; then \
        apt-get update; \
        DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates procps python-is-python3 $apt; \
        rm -rf /var/lib/apt/lists/*; \
    elif command -v apk >/dev/null; then \
        apk add --no-cache ca-certificates $apk; \
    else \
        echo "The base has neither apt-get nor apk to install:$apt"; \
        exit 1; \
    fi

# Only HOME is both writable and kept.
ENV GOPATH=/home/emend/go
