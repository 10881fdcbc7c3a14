# tenstile's server, for a machine whose Tenstorrent kernel driver and hugepages are set up. No builder has run it.
#
#   docker build --tag tenstile .
#   docker run --init --stop-timeout 60 --publish 127.0.0.1:8080:8080 \
#     --device /dev/tenstorrent --volume /dev/hugepages-1G:/dev/hugepages-1G --volume tenstile-models:/models \
#     tenstile --model sentence-transformers/all-MiniLM-L6-v2
#
# Add `--env TENSTILE_API_KEY` before you publish the port on another address.

FROM node:22-bookworm-slim AS node

# Tenstorrent's packages are built for Ubuntu.
FROM ubuntu:24.04 AS packages
ARG RELEASES=https://github.com/tenstorrent
ARG SDK=0.81.1
ADD ${RELEASES}/tt-metal/releases/download/v${SDK}/tt-metalium_${SDK}.ubuntu24.04_amd64.deb \
  ${RELEASES}/tt-metal/releases/download/v${SDK}/tt-metalium-dev_${SDK}.ubuntu24.04_amd64.deb \
  ${RELEASES}/tt-metal/releases/download/v${SDK}/tt-metalium-jit_${SDK}.ubuntu24.04_amd64.deb /packages/
# The SDK's file tt_metal/sfpi-version names this release and its hash.
ADD --checksum=sha256:c4cdc162aff014dcd3107fdcdcb8807e4128a551897688324a79164aa418f850 \
  ${RELEASES}/sfpi/releases/download/7.89.0/sfpi_7.89.0_x86_64_debian.deb /packages/
ADD --checksum=sha256:954e872d9105e8bf8c31368ff7a5db8670a3d549e2e7eb1ab6072cffcae7984d \
  ${RELEASES}/ompi/releases/download/v5.0.7/openmpi-ulfm_5.0.7-1_amd64.deb /packages/

FROM ubuntu:24.04
RUN --mount=from=packages,source=/packages,target=/packages apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
    ca-certificates cmake g++ make libevent-core-2.1-7t64 libevent-pthreads-2.1-7t64 libhwloc15 /packages/*.deb \
  && rm -rf /var/lib/apt/lists/*
COPY --from=node /usr/local /usr/local

RUN install --directory --owner ubuntu --group ubuntu /app /models
USER ubuntu
WORKDIR /app
COPY --chown=ubuntu:ubuntu . .
RUN npm run setup \
  && npm prune --omit=dev --ignore-scripts \
  && node dist/cli/main.js sdk

ENV HF_HOME=/models
EXPOSE 8080
HEALTHCHECK --start-period=10m \
  CMD ["node", "--eval", "fetch('http://127.0.0.1:8080/health').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["node", "dist/cli/main.js", "serve", "--host", "0.0.0.0", "--device", "tt:all"]
