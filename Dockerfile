# A cluster's worker, and the `tthe` command. BASE needs Python 3.11 or newer, with pip.
ARG BASE=python:3.12-slim
FROM ${BASE}

COPY . /source
RUN python3 -m pip install --no-cache-dir --root-user-action=ignore \
        --constraint /source/constraints.txt '/source[cluster]' \
    && useradd --create-home --uid 10001 tthe

USER tthe
WORKDIR /home/tthe
ENV TTHE_HOME=/home/tthe/.tthe
ENTRYPOINT ["tthe"]
CMD ["worker"]
